#!/usr/bin/env bash
# Replace a lang directory's L.txt and L_disambig.txt with the FSTs that they describe.
#
# Usage: steps/compile_lexicon.sh <lang>
set -euo pipefail

# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 1 $#

for name in L L_disambig; do
  fstcompile "--isymbols=$1/phones.txt" "--osymbols=$1/words.txt" "$1/$name.txt" |
    fstarcsort --sort_type=olabel >"$1/$name.fst"
  rm "$1/$name.txt"
done
