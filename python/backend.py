"""Packs the wheel, for pip (PEP 517) or from a finished build. It needs only the standard library.

Usage: backend.py PACKAGE_FOLDER OUTPUT_FOLDER
"""

import base64
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
VERSION = re.findall(r"project\(qdevs VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())[0]
NAME = f"qdevs-{VERSION}"


def metadata() -> str:
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text())["project"]
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {VERSION}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {each}" for each in project["dependencies"]),
    ]
    return "\n".join(lines) + "\n"


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(package: Path, output: Path) -> str:
    """The package's links become copies of the library and the headers."""
    paths = sorted([*package.glob("*.*"), *package.glob("include/qdevs/*.h")])
    files = {str(path.relative_to(package.parent)): path.read_bytes() for path in paths}
    info = f"{NAME}.dist-info"
    files[f"{info}/METADATA"] = metadata().encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: qdevs\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode()
    )
    record = "".join(record_line(name, data) for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    wheel = f"{NAME}-{TAG}.whl"
    with zipfile.ZipFile(output / wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory() as build:
        subprocess.check_call(["cmake", "-S", SOURCE, "-B", build, "-DQDEVS_MPI=OFF"])
        subprocess.check_call(["cmake", "--build", build, "--target", "qdevs-python", "-j", jobs])
        return pack(Path(build, "python", "qdevs"), Path(wheel_directory))


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    """With this, pip finds a missing dependency before the long build."""
    info = Path(metadata_directory, f"{NAME}.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(metadata())
    return info.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of the last commit."""
    archive = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    options = [f"--prefix={NAME}/", f"--add-virtual-file={NAME}/PKG-INFO:{metadata()}"]
    subprocess.check_call(["git", "archive", *options, "-o", archive, "HEAD"], cwd=SOURCE)
    return archive.name


if __name__ == "__main__":
    print(pack(Path(sys.argv[1]), Path(sys.argv[2])))
