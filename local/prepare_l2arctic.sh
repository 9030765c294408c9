#!/usr/bin/env bash
# Write data directories from L2-ARCTIC's annotated utterances.
# The usual six speakers are the test set.
#
# Usage: local/prepare_l2arctic.sh [--cmd RUNNER] [--settings conf/data.toml] [--lexicon FILE]
#                                  <native|learner> <corpus-dir> <output>
set -euo pipefail
kind=l2arctic
# shellcheck source=local/corpus.sh
. "$(dirname "$0")/corpus.sh"
