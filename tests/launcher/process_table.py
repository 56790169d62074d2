"""Finding, through /proc, the processes that a test started on its own home."""

from contextlib import suppress
from pathlib import Path


def processes_of(home):
    """The command line of every living process that was given this home or works inside it, by process id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            given_home = b"RADWEB_HOME=" + bytes(home) in (process / "environ").read_bytes().split(b"\0")
            if given_home or (process / "cwd").readlink().is_relative_to(home):
                found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
    return found


def postmaster_of(home):
    return int((home / "postgres" / "postmaster.pid").read_text().split()[0])
