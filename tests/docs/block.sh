#!/usr/bin/env bash
# Prints the blocks of the page $1 whose opening fence ends in $2.
set -euo pipefail
awk -v end="$2" '/^```/ { inside = substr($0, length($0) - length(end) + 1) == end; next } inside' \
    "$(dirname "$0")/../../docs/$1"
