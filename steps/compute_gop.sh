#!/usr/bin/env bash
# Compute each canonical phone's GOP and the rest of its evidence.
#
# Usage: steps/compute_gop.sh [--cmd RUNNER] [--nj N] [--frames DIR] [--lexicon FILE]
#                             <data-root> <model> <alignments> <output>
#  e.g.: steps/compute_gop.sh data exp/gmm/{model,alignments,evidence}
set -euo pipefail

cmd=utils/run_local.sh
nj=2
frames=
lexicon=
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 4 $#

$cmd JOB=1:"$nj" "$4/log/gop.JOB.log" pycapt gop compute \
  ${frames:+--frames "$frames"} ${lexicon:+--lexicon "$lexicon"} --job JOB --jobs "$nj" "$@"
