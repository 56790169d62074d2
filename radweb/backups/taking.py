"""Copying the database while it is in use."""

import hashlib
import os
import subprocess
import tempfile
import zipfile
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO

from psycopg import IsolationLevel

from radweb.backups import contents
from radweb.backups.file import DUMP, Manifest, verified
from radweb.backups.programs import running
from radweb.home import cluster_folder, create_home, database_is_embedded, home
from radweb.local.console import say
from radweb.local.database import connect, running_database
from radweb.local.errors import LaunchError

PIECE_BYTES = 2**20


def backup(path: Path) -> None:
    if database_is_embedded() and not cluster_folder().exists():
        raise LaunchError(f"there is no database in {home()}. Check RADWEB_HOME and DATABASE_URL.")
    with running_database():
        _take(path)


def back_up_before(change: str) -> None:
    folder = create_home() / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    _take(folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-before-{change}.zip")


def _take(path: Path) -> None:
    """The file gets its name only after it has been read back whole."""
    if path.exists():
        raise LaunchError(f"{path} exists already. Choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".radweb-backup-") as folder:
            draft = Path(folder, path.name)
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                _write(file)
                file.flush()
                os.fsync(file.fileno())
            manifest = verified(draft)
            draft.rename(path)
    except OSError as error:
        raise LaunchError(f"cannot write {path}: {error.strerror}") from error
    say(f"backed up and verified {sum(manifest.rows.values()):,} rows in {path}")


def _write(file: IO[bytes]) -> None:
    with connect() as session, zipfile.ZipFile(file, "w") as archive:
        session.isolation_level = IsolationLevel.REPEATABLE_READ
        # The counts and the dump see the same instant, whatever is written meanwhile.
        with session.transaction():
            [(snapshot, taken_at)] = session.execute("SELECT pg_export_snapshot(), now()")
            rows = contents.row_counts(session)
            if "django_migrations" not in rows:
                raise LaunchError("the database holds no tables of radweb. Check RADWEB_HOME and DATABASE_URL.")
            with archive.open(DUMP, "w", force_zip64=True) as member:
                sha256 = _dump(snapshot, member)
            migrations = contents.applied_migrations(session)
        Manifest(version("radweb"), taken_at.isoformat(timespec="seconds"), sha256, rows, migrations).add_to(archive)


def _dump(snapshot: str, target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    # The broker's messages only wake workers, and are sent again from the jobs' rows.
    options = ["--format=custom", "--compress=zstd:1", "--exclude-schema=pgmq", f"--snapshot={snapshot}"]
    with running("pg_dump", *options, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while piece := process.stdout.read(PIECE_BYTES):
            digest.update(piece)
            target.write(piece)
    return digest.hexdigest()
