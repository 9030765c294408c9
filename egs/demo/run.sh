#!/usr/bin/env bash
# The demo, which is also what the top-level run.sh does when it is given no corpora. It takes that script's options.
exec "$(dirname "$(readlink -f "$0")")/../../run.sh" "$@"
