#!/usr/bin/env bash
# L2-ARCTIC, with the shipped rules of each speaker's first language.
#
# Usage: egs/l2arctic/run.sh <librispeech-dir> <l2arctic-dir> [options of the top-level run.sh]
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
[[ $# -ge 2 && $1 != -* && $2 != -* ]] || { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" && exit 2; }
exec "$here/../../run.sh" --native "librispeech:$1" --learner "l2arctic:$2" --rules l1 --work "$here/work" "${@:3}"
