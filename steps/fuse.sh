#!/usr/bin/env bash
# Tune the fusion paper's thresholds and back-off lists on train, and write every detector's decisions.
#
# Usage: steps/fuse.sh [--cmd RUNNER] [--settings conf/fusion.toml] <train-data> <evidence> <variants> <output>
#  e.g.: steps/fuse.sh data/train exp/gmm/evidence exp/gmm/rules/mandarin/{variants,fusion}
set -euo pipefail

cmd=utils/run_local.sh
settings=conf/fusion.toml
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 4 $#

$cmd "$4/log/fuse.log" pycapt fusion paper --settings "$settings" "$@"
