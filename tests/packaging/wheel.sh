#!/usr/bin/env bash
# Packs the build as a wheel and installs that, as the manual says, and uses it outside the checkout.
set -euxo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rm -f build/qdevs-*.whl
tests/docs/block.sh python.md wheel.sh | HOME=$scratch PIP_NO_INDEX=1 PATH=/usr/bin:$PATH bash -e
cp examples/ball.mo models/examples/mm1.c tests/packaging/use.py "$scratch"
cd "$scratch"
venv/bin/python use.py .
