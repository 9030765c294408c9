#!/usr/bin/env bash
# Write a corpus's data directories with the script for its kind: <output>/native_* or <output>/{train,test}.
#
# Usage: local/prepare_data.sh [--cmd RUNNER] [--settings conf/data.toml] [--lexicon FILE]
#                              <native|learner> <KIND:DIR> <output>
#  e.g.: local/prepare_data.sh learner speechocean762:corpora/speechocean762 data
set -euo pipefail

cmd=$(dirname "$0")/../utils/run_local.sh
settings=$(dirname "$0")/../conf/data.toml
lexicon=
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 3 $#

script=$(dirname "$0")/prepare_${2%%:*}.sh
[[ $2 == *:* && $2 != data:* && -x $script ]] || die "$2 is not KIND:DIR for a kind with a script in local/"
exec "$script" --cmd "$cmd" --settings "$settings" --lexicon "$lexicon" "$1" "${2#*:}" "$3"
