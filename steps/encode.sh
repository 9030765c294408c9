#!/usr/bin/env bash
# Run the pretrained encoder over the training audio, and store its input and its states.
#
# Usage: steps/encode.sh [--cmd RUNNER] [--nj N] [--device cpu|cuda] [--settings conf/neural.toml]
#                        [--lexicon FILE] <data-root> <gmm> <output>
#  e.g.: steps/encode.sh data exp/gmm/model exp/neural/states
set -euo pipefail

cmd=utils/run_local.sh
nj=2
device=cpu
lexicon=
settings=conf/neural.toml
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 3 $#
[ "$device" = cpu ] || cmd+=" --gpu 1"

options=(--settings "$settings" --device "$device")
$cmd "$3/log/prepare.log" pycapt neural prepare "${options[@]}" "$1" "$3"
$cmd JOB=1:"$nj" "$3/log/encode.JOB.log" \
  pycapt neural encode "${options[@]}" ${lexicon:+--lexicon "$lexicon"} --job JOB --jobs "$nj" "$@"
