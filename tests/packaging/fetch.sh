#!/usr/bin/env bash
# Builds the manual's project that fetches qdevs, from the last commit. It compiles all once more.
set -euxo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
tests/docs/block.sh install.md app.c >"$scratch/app.c"
tests/docs/block.sh install.md fetch.sh |
    sed "s|/path/to/qdevs GIT_TAG main|$PWD GIT_TAG $(git rev-parse HEAD)|" >"$scratch/CMakeLists.txt"
cat >>"$scratch/CMakeLists.txt" <<'END'
add_executable(static-app app.c)
target_link_libraries(static-app PRIVATE qdevs::static)
END
cmake -S "$scratch" -B "$scratch/build" -G Ninja
cmake --build "$scratch/build"
for program in app static-app; do
    "$scratch/build/$program" | diff - <(tests/docs/block.sh install.md text)
done
