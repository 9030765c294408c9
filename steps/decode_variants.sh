#!/usr/bin/env bash
# Decode each prompt over its variants: with unweighted rules, as in the fusion paper, and then with the weights fitted.
#
# Usage: steps/decode_variants.sh [--cmd RUNNER] [--nj N] [--frames DIR] [--lexicon FILE] --rules NAME|FILE
#                                 <data-root> <model> <alignments> <output>
#  e.g.: steps/decode_variants.sh --rules mandarin data exp/gmm/{model,alignments,rules/mandarin/variants}
set -euo pipefail

cmd=utils/run_local.sh
nj=2
frames=
lexicon=
rules=
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 4 $#
data=$1 model=$2 alignments=$3 dir=$4

decode=(pycapt decode variants --rules "$rules")
decode+=(${frames:+--frames "$frames"} ${lexicon:+--lexicon "$lexicon"} --job JOB --jobs "$nj")
$cmd JOB=1:"$nj" "$dir/log/unweighted.JOB.log" "${decode[@]}" "$data" "$model" "$alignments" "$dir/unweighted"
$cmd "$dir/log/weights.log" pycapt decode weights --rules "$rules" "$data" "$alignments" "$dir/unweighted" "$dir/weights"
$cmd JOB=1:"$nj" "$dir/log/weighted.JOB.log" \
  "${decode[@]}" --weights "$dir/weights" "$data" "$model" "$alignments" "$dir/weighted"
