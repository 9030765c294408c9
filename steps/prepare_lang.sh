#!/usr/bin/env bash
# Make Kaldi's lang directory from a lexicon: stressless word-position phones and silence, all of three states.
#
# Usage: steps/prepare_lang.sh <dict> <lang>
#  e.g.: steps/prepare_lang.sh data/dict data/lang
set -euo pipefail

# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 2 $#

pycapt gmm lang "$1/lexicon.txt" "$2"
"$(dirname "$0")/compile_lexicon.sh" "$2"
