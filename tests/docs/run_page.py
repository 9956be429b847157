"""Runs the code on one page of the manual, in order, in a scratch folder.

Usage: run_page.py PAGE BUILD_FOLDER [COMPILER FLAG...]

What follows the fence of a block says how:

  sh, python    is run; a page's Python blocks are one program
  c             is compiled and run if it has a main(), and is otherwise run as a model
  modelica      must be part of a file in examples/
  text          must be what the block before it printed, if that was a program in C
  KIND NAME     is also saved as the file NAME, for later blocks
  KIND by FILE  is too slow for this, and is left to that script of continuous integration

A command in running text is run too, if it names a model and has no PLACEHOLDER.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)
COMMAND = re.compile(r"`(qdevs [^`]*\.(?:mo|c)\b[^`]*)`")


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    require(done.returncode == 0, f"{' '.join(command)}\n{done.stdout}{done.stderr}")
    return done.stdout


@dataclass
class Page:
    path: Path
    build: Path
    compiler: list[str]
    python: list[str] = field(default_factory=list)
    printed: str | None = None

    def run_c(self, name: str, code: str) -> None:
        if "int main(" not in code:
            run("qdevs", "run", name)
            return
        run(*self.compiler, "-Wall", "-Werror", f"-I{SOURCE}/include", name, f"-L{self.build}",
            f"-Wl,-rpath,{self.build}", "-lqdevs", "-lm", "-o", "program")
        self.printed = run("./program")

    def check_delegate(self, script: str, code: str) -> None:
        steps = (SOURCE / ".ci/run").read_text()
        commands = [line.split()[0] for line in code.splitlines()]
        if script != ".ci/run":
            commands = [script]
            require(f"block.sh {self.path.name}" in (SOURCE / script).read_text(),
                    f"{script} does not take its code from this page")
        for command in commands:
            require(f"step {command}" in steps, f".ci/run does not run {command}")

    def run_block(self, kind: str, words: list[str], code: str) -> None:
        printed, self.printed = self.printed, None
        if words[:1] == ["by"]:
            self.check_delegate(words[1], code)
            return
        name = words[0] if words else f"snippet.{kind}"
        Path(name).write_text(code)
        if kind == "sh":
            run("bash", "-ex", name)
        elif kind == "python":
            self.python.append(code)
        elif kind == "c":
            self.run_c(name, code)
        elif kind == "text":
            require(printed in (None, code), f"the program prints:\n{printed}")
        elif kind == "modelica" and not words:
            examples = (SOURCE / "examples").glob("*.mo")
            require(any(code in each.read_text() for each in examples), f"no example has:\n{code}")
        else:
            later = self.path.read_text().split(code)[1]
            require(name in later or (name == "CMakeLists.txt" and "cmake -S ." in later), f"nothing uses:\n{code}")

    def run_prose(self, text: str) -> None:
        require(not re.search(r"\n\n {4}", text), "a block of code must be fenced, not indented")
        for command in COMMAND.findall(text):
            if not re.search(r"\b[A-Z]{3,}\b", command):
                run(*shlex.split(command))
        commands = re.findall(r"^  qdevs ([a-z]+) ", run("qdevs", "--help"), re.MULTILINE)
        known = "".join(run("qdevs", each, "--help") for each in commands)
        for option in re.findall(r"`(--[a-z][a-z-]*)", text):
            require(f"{option} " in known, f"no command has the option {option}")

    def run_all(self) -> None:
        text = self.path.read_text()
        for fence, code in BLOCK.findall(text):
            kind, *words = fence.split() or ["unknown"]
            self.run_block(kind, words, code)
        if self.python:
            run(sys.executable, "-c", "\n".join(self.python))
        self.run_prose(BLOCK.sub("", text))
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            require((self.path.parent / target).exists(), f"there is no {target} to link to")


def main() -> None:
    page = Page(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:] or ["cc"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        os.environ["PYTHONPATH"] = f"{page.build}/python"
        os.environ["PATH"] = f"{page.build}/bin:{SOURCE}/tests/docs/stand-ins:{os.environ['PATH']}"
        for name in ["examples", "models", "bench"]:
            Path(name).symlink_to(SOURCE / name)
        Path("build").symlink_to(page.build)
        page.run_all()


if __name__ == "__main__":
    main()
