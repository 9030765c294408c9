#!/usr/bin/env bash
# Train the scoring paper's network and its baselines, each with three seeds, and score the test set with them.
#
# Usage: steps/train_network.sh [--cmd RUNNER] [--nj N] [--seed N] [--device cpu|cuda] [--settings conf/network.toml]
#                               <data-root> <evidence-root> <output>
#  e.g.: steps/train_network.sh data exp/gmm/evidence exp/gmm/network
set -euo pipefail

cmd=utils/run_local.sh
nj=1
seed=0
device=cpu
settings=conf/network.toml
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 3 $#

[[ $device != cuda* ]] || cmd+=" --gpu 1"
$cmd JOB=1:"$nj" "$3/log/train.JOB.log" pycapt network train --settings "$settings" --seed "$seed" --device "$device" \
  --job JOB --jobs "$nj" "$1/train" "$2" "$3"
sed 's/^\([^ ]*\) /Skipped \1: /' "$3/skipped" >&2
