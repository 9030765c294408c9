#!/usr/bin/env bash
# Store a neural model's frame scores for the sets that it was not trained on.
#
# Usage: steps/compute_frames.sh [--cmd RUNNER] [--nj N] [--device cpu|cuda] <data-root> <model> <output>
#  e.g.: steps/compute_frames.sh data exp/neural/model exp/neural/frames
set -euo pipefail

cmd=utils/run_local.sh
nj=2
device=cpu
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 3 $#
[ "$device" = cpu ] || cmd+=" --gpu 1"

$cmd JOB=1:"$nj" "$3/test/log/frames.JOB.log" \
  pycapt neural frames --device "$device" --job JOB --jobs "$nj" "$@" test native_pu
