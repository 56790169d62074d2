"""Replacing the database with a backup, wholly or not at all."""

import shutil
import subprocess
from pathlib import Path

import psycopg

from radweb.backups import contents
from radweb.backups.file import Manifest, script_of, verified
from radweb.backups.programs import running
from radweb.backups.taking import back_up_before
from radweb.local import schema
from radweb.local.claims import sole_launcher
from radweb.local.commands import load_django
from radweb.local.console import say
from radweb.local.database import running_database
from radweb.local.errors import LaunchError

UNKNOWN_BEFORE_POSTGRESQL_17 = b"SET transaction_timeout = 0;\n"


def restore(path: Path, *, replace: bool) -> None:
    manifest = verified(path)
    _require_known_migrations(manifest)
    with sole_launcher(), running_database(), schema.sole_access() as session:
        has_data = contents.holds_data(session)
        if has_data and not replace:
            raise LaunchError("the database holds data. Add --replace to overwrite it; it is backed up first.")
        _require_no_other_client(session)
        if has_data:
            back_up_before("restoring")
        _load(path)
    say(f"restored {sum(manifest.rows.values()):,} rows, as they were at {manifest.taken_at}")


def _require_known_migrations(manifest: Manifest) -> None:
    load_django()
    if unknown := schema.unknown_migrations(manifest.migrations):
        raise LaunchError(f"this backup needs a newer radweb ({manifest.version}, with {unknown[0]}).")


def _require_no_other_client(session: psycopg.Connection) -> None:
    others = session.execute(
        "SELECT pid FROM pg_stat_activity "
        "WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    if others.fetchone():
        raise LaunchError("the database is in use. Stop every web server and worker first.")


def _load(path: Path) -> None:
    options = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
    with running("psql", *options, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as psql:
        assert psql.stdin
        # Not --single-transaction, which would commit a script that broke off between two statements.
        psql.stdin.write(b"SET client_min_messages = error; BEGIN; DROP SCHEMA public CASCADE; CREATE SCHEMA public;\n")
        with script_of(path) as script:
            for line in script:
                if line == UNKNOWN_BEFORE_POSTGRESQL_17:
                    break
                psql.stdin.write(line)
            shutil.copyfileobj(script, psql.stdin)
        psql.stdin.write(b"COMMIT;\n")
