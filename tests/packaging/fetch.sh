#!/usr/bin/env bash
# Builds an outside project that fetches the last commit. It compiles all of qdevs once more.
set -euxo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake -S consumer -B "$scratch" -G Ninja -DREPOSITORY="file://$(git rev-parse --show-toplevel)" \
    -DCOMMIT="$(git rev-parse HEAD)"
cmake --build "$scratch"
"$scratch/with-qdevs"
"$scratch/with-static"
