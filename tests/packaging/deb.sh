#!/usr/bin/env bash
# Makes the Debian package as the manual says, and uses what it holds. It installs nothing.
set -euxo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rm -f build/qdevs_*.deb
{
    echo 'sudo() { "$@" --simulate; }'
    tests/docs/block.sh install.md deb.sh
} | bash -e
dpkg-deb --extract build/qdevs_*.deb "$scratch"
cd "$scratch"
usr/bin/qdevs run usr/share/qdevs/examples/furnace.c
usr/bin/qdevs compare usr/share/qdevs/examples/ball.mo --plot compare.png
usr/bin/qdevs plot furnace.h5
test -s compare.png && test -s furnace.png
PYTHONPATH=usr/lib/python3/dist-packages /usr/bin/python3 -B "$OLDPWD/tests/packaging/use.py" \
    usr/share/qdevs/examples
