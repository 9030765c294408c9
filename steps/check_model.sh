#!/usr/bin/env bash
# Run `pycapt check` on an exported model, with the held-out native speakers and the test learners: <output>/report.txt.
#
# Usage: steps/check_model.sh [--cmd RUNNER] [--settings conf/check.toml] --rules NAME|FILE <data-root> <model> <output>
#  e.g.: steps/check_model.sh --rules mandarin data exp/neural/rules/mandarin/{model,check}
set -euo pipefail

cmd=utils/run_local.sh
rules=
sample=200
# shellcheck source=utils/options.sh
. "$(dirname "$0")/../utils/options.sh"
expect_arguments 3 $#

$cmd "$3/log/check.log" \
  pycapt check --model "$2" --rules "$rules" --native "$1/native_check" --learners "$1/test" --allow-pipes \
  --sample "$sample" \> "$3/report.txt"
