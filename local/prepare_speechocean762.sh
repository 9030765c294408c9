#!/usr/bin/env bash
# Write data directories from speechocean762, with the committed speaker folds.
# The corpus is downloaded if <corpus-dir> lacks it.
#
# Usage: local/prepare_speechocean762.sh [--cmd RUNNER] [--settings conf/data.toml] [--lexicon FILE]
#                                        <native|learner> <corpus-dir> <output>
set -euo pipefail
kind=speechocean762
# shellcheck source=local/corpus.sh
. "$(dirname "$0")/corpus.sh"
