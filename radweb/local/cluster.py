"""The embedded PostgreSQL's data folder, and the programs that run in it."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from radweb.home import DATABASE_NAME, DATABASE_USER, cluster_folder
from radweb.local.binaries import postgres_programs
from radweb.local.errors import LaunchError
from radweb.local.processes import die_with_parent

FAST_SHUTDOWN = signal.SIGINT

# The only way in is a socket inside the data folder, which PostgreSQL keeps closed to other users.
ACCESS_SETTINGS = {"listen_addresses": "", "unix_socket_directories": ".", "unix_socket_permissions": "0700"}

# Written to postgresql.conf once, where an administrator may change them.
INITIAL_SETTINGS = {
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    # With no replica to read its log again, PostgreSQL keeps it out of the page cache.
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "wal_buffers": "64MB",
    "wal_init_zero": "off",
    "max_wal_size": "2GB",
    "checkpoint_timeout": "15min",
    "default_toast_compression": "lz4",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    # A failed statement and its details can hold names.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


def create_if_missing() -> None:
    cluster = cluster_folder()
    if cluster.exists():
        return
    draft = cluster.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    _run(
        draft,
        "initdb",
        f"--username={DATABASE_USER}",
        "--auth-local=trust",
        "--auth-host=reject",
        "--encoding=UTF8",
        "--locale=C",
        "--locale-provider=builtin",
        "--builtin-locale=C.UTF-8",
        *(f"--set={name}={value}" for name, value in INITIAL_SETTINGS.items()),
    )
    _run(draft, "postgres", "--single", "-c", "exit_on_error=on", "postgres", text=f"CREATE DATABASE {DATABASE_NAME}")
    draft.rename(cluster)


def start_server(lock_descriptor: int) -> subprocess.Popen[str]:
    """Start PostgreSQL, all of whose processes inherit the lock that proves no other server is running."""
    cluster = cluster_folder()
    # After a power cut these may name a process id that is in use again, and PostgreSQL would refuse to start.
    for stale in (cluster / "postmaster.pid", *cluster.glob(".s.PGSQL.*")):
        stale.unlink(missing_ok=True)
    settings = [f"--{name}={value}" for name, value in ACCESS_SETTINGS.items()]
    return _start(cluster, "postgres", *settings, pass_fds=[lock_descriptor])


def _run(folder: Path, program: str, *arguments: str, text: str = "") -> None:
    process = _start(
        folder, program, *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output, _ = process.communicate(text)
    if process.returncode:
        raise LaunchError(f"{program} failed:\n{output}")


def _start(folder: Path, program: str, *arguments: str, **options: Any) -> subprocess.Popen[str]:
    data = str(folder)
    if os.geteuid() == 0:
        account = _unprivileged_owner(folder)
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    if sys.platform == "linux":
        # The child enters the folder before it gives up root, and this name for it passes through no closed parent.
        data = "/proc/self/cwd"
    return subprocess.Popen(
        [postgres_programs() / program, *arguments],
        cwd=folder,
        env={"PGDATA": data, "PATH": os.defpath, "LC_ALL": "C"},
        text=True,
        preexec_fn=die_with_parent(FAST_SHUTDOWN),
        **options,
    )


def _unprivileged_owner(folder: Path) -> pwd.struct_passwd:
    """PostgreSQL refuses to run as root, so a folder of root's is handed to `nobody`."""
    if owner := folder.stat().st_uid:
        return pwd.getpwuid(owner)
    nobody = pwd.getpwnam("nobody")
    for path in (*folder.rglob("*"), folder):
        os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    return nobody
