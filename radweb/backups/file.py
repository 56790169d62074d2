"""A backup: a ZIP that holds a `pg_dump` of the database, and a manifest against which the dump is checked."""

import hashlib
import json
import re
import shutil
import subprocess
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from radweb.backups.programs import running
from radweb.local.errors import LaunchError

DUMP = "database.dump"
MANIFEST = "manifest.json"
START_OF_ROWS = re.compile(rb'COPY public\."?(\w+)"? .*FROM stdin;\n')
END_OF_ROWS = b"\\.\n"


@dataclass(frozen=True)
class Manifest:
    version: str
    taken_at: str
    sha256: str
    rows: dict[str, int]
    migrations: list[str]

    def add_to(self, archive: zipfile.ZipFile) -> None:
        archive.writestr(MANIFEST, json.dumps(asdict(self), indent=2))


def verified(path: Path) -> Manifest:
    """Read the whole backup, as a restore would, and return its manifest if nothing is damaged or missing."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(DUMP) as dump:
            manifest = Manifest(**json.loads(archive.read(MANIFEST)))
            sha256 = hashlib.file_digest(dump, "sha256").hexdigest()  # type: ignore[arg-type]
    except OSError as error:
        raise LaunchError(f"cannot read {path}: {error.strerror}") from error
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise LaunchError(f"{path} is damaged, or is not a backup of radweb: {error}") from error
    if sha256 != manifest.sha256:
        raise LaunchError(f"{path} is damaged: the dump does not match its hash.")
    with script_of(path) as script:
        rows = _count_rows(script)
    if differing := sorted({table for table, _ in rows.items() ^ manifest.rows.items()}):
        raise LaunchError(f"{path} is damaged: the wrong number of rows is in {', '.join(differing)}.")
    return manifest


@contextmanager
def script_of(path: Path) -> Iterator[IO[bytes]]:
    """The SQL that rebuilds the database. It is known to be whole only once the block has ended without an error."""
    options = ["--file=-", "--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces"]
    with (
        ThreadPoolExecutor(1) as feeder,
        running("pg_restore", *options, connect=False, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdin and process.stdout
        feeding = feeder.submit(_feed, path, process.stdin)
        yield process.stdout
        feeding.result()


def _feed(path: Path, pipe: IO[bytes]) -> None:
    with suppress(BrokenPipeError), pipe, zipfile.ZipFile(path) as archive, archive.open(DUMP) as dump:
        shutil.copyfileobj(dump, pipe)


def _count_rows(script: Iterable[bytes]) -> dict[str, int]:
    rows = {}
    lines = iter(script)
    for line in lines:
        if start := START_OF_ROWS.fullmatch(line):
            rows[start[1].decode()] = sum(1 for _ in iter(lambda: next(lines, END_OF_ROWS), END_OF_ROWS))
    return rows
