"""Writes the module by which cffi knows the library's types and functions.

Usage: declare.py COMPILER INCLUDE_FOLDER VERSION OUTPUT
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cffi

HEADERS = [
    "blocks",
    "collector",
    "discrete",
    "fit",
    "fmu",
    "instance",
    "statistics",
    "sweep",
    "table",
    "watch",
    "writer",
]
STANDARD_HEADERS = ["stdbool", "stddef", "stdint", "stdio"]  # whose types cffi knows by itself
STANDARD_FUNCTIONS = """
void free(void *block);
FILE *open_memstream(char **text, size_t *size);
int fflush(FILE *stream);
void rewind(FILE *stream);
int fclose(FILE *stream);
"""


def preprocess(compiler: str, include: str) -> str:
    with tempfile.TemporaryDirectory() as empty:
        for name in STANDARD_HEADERS:
            Path(empty, f"{name}.h").touch()
        flags = ["-E", "-P", "-nostdinc", "-D__attribute__(x)=", f"-I{include}", f"-I{empty}"]
        text = "".join(f"#include <qdevs/{name}.h>\n" for name in HEADERS)
        return subprocess.check_output([compiler, *flags, "-"], input=text, text=True)


def main(compiler: str, include: str, version: str, output: str) -> None:
    builder = cffi.FFI()
    builder.cdef(preprocess(compiler, include) + STANDARD_FUNCTIONS)
    builder.set_source("qdevs._declarations", None)
    builder.emit_python_code(output)
    with open(output, "a") as module:
        module.write(f"version = {version!r}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
