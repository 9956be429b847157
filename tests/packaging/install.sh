#!/usr/bin/env bash
# Installs the build in the folder $1, moves the result, and uses every part of it.
set -euxo pipefail
consumer=$(realpath "$(dirname "$0")/consumer")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/first" >/dev/null
cd "$scratch"
mv first prefix
PATH=$PWD/prefix/bin:$PATH
libraries=$(dirname "$(find "$PWD/prefix" -name libqdevs.a)")

# Both libraries export what the headers declare, and nothing else.
cat prefix/include/qdevs/*.h | tr -d '\n' | grep -oP 'QD_API [^;#]*?\K\bqd_\w+(?=\()' |
    grep -vx qd_build | sort >declared
nm -jD --defined-only "$libraries/libqdevs.so" | sort | diff declared -
nm -jg --defined-only "$libraries/libqdevs.a" | sort | diff declared -

for header in prefix/include/qdevs/*.h; do
    c++ -std=c++11 -Wall -Wextra -Wpedantic -Werror -Iprefix/include -fsyntax-only -x c++ "$header"
done

cmake -S "$consumer" -B consumer -G Ninja -DCMAKE_PREFIX_PATH="$PWD/prefix"
cmake --build consumer
consumer/with-qdevs
consumer/with-static

read -ra flags < <(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs qdevs)
c++ "$consumer/decay.cpp" "${flags[@]}" -o with-pkg-config
LD_LIBRARY_PATH=$libraries ./with-pkg-config

for example in prefix/share/qdevs/examples/*.{mo,c}; do
    qdevs run "$example" --plot plot.png
    test -s plot.png
    rm plot.png
done

test -s prefix/share/doc/qdevs/docs/library.md
grep -qF 'rtol \fIR' prefix/share/man/man1/qdevs.1

completions() {
    # shellcheck source=/dev/null
    source prefix/share/bash-completion/completions/qdevs
    local COMP_WORDS=(qdevs "$@") COMP_CWORD=$# COMPREPLY=()
    _qdevs qdevs "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}
test "$(completions com)" = compare
test "$(completions run --rt)" = --rtol
test "$(completions compare --methods qss1,cvode-b)" = qss1,cvode-bdf
