#!/usr/bin/env python3
"""Run radweb from a checkout: build .venv when needed, then hand over to `radweb`, or to pytest for `test`."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
IN_PARALLEL = ["--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"]


def require_supported_platform() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("radweb needs Python {}.{} or newer; this is {}.".format(*OLDEST_PYTHON, sys.version.split()[0]))
    if os.name != "posix":
        sys.exit("radweb needs Linux. On Windows, run it under WSL.")


def fingerprint() -> str:
    """Changes when the dependencies do, and when the checkout moves, since .venv points to it by path."""
    inputs = [bytes(ROOT), (ROOT / "pyproject.toml").read_bytes(), (ROOT / "constraints.txt").read_bytes()]
    return hashlib.sha256(b"\0".join(inputs)).hexdigest()


def is_installed(*, dev: bool) -> bool:
    stamp = stamp_path(dev=dev)
    return PYTHON.exists() and stamp.exists() and stamp.read_text() == fingerprint()


def stamp_path(*, dev: bool) -> Path:
    return VENV / ("installed-dev" if dev else "installed")


def run_step(arguments: list[str], advice: str) -> None:
    if subprocess.run(arguments, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit(f"radweb: {advice}")


def install(*, dev: bool) -> None:
    import fcntl

    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(dev=dev):
            return
        print("radweb: installing Python packages into .venv (the first time takes a few minutes)", file=sys.stderr)
        if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
            run_step(
                [sys.executable, "-m", "venv", "--clear", str(VENV)],
                "could not create .venv. On Debian and Ubuntu, install python3-venv.",
            )
        target = ".[dev]" if dev else "."
        run_step(
            [str(PYTHON), "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", target],
            "could not install the packages. Check the network, then run the same command again.",
        )
        for stamp in {stamp_path(dev=False), stamp_path(dev=dev)}:
            stamp.write_text(fingerprint())


def main() -> None:
    require_supported_platform()
    arguments = sys.argv[1:]
    testing = arguments[:1] == ["test"]
    if not is_installed(dev=testing):
        install(dev=testing)
    if testing:
        os.chdir(ROOT)
    module = ["pytest", *IN_PARALLEL, *arguments[1:]] if testing else ["radweb.cli", *arguments]
    os.execv(PYTHON, [str(PYTHON), "-P", "-m", *module])


if __name__ == "__main__":
    main()
