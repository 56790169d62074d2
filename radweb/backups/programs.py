"""PostgreSQL's client programs, run against radweb's database."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from radweb.home import database_url
from radweb.local.binaries import postgres_programs
from radweb.local.errors import LaunchError


@contextmanager
def running(program: str, *arguments: str, connect: bool = True, **streams: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a program for the length of the block, and raise its complaint if it fails."""
    connection: dict[str, Any] = conninfo_to_dict(database_url())
    environment = dict(os.environ)
    # Other users can read a command line.
    if password := connection.pop("password", None):
        environment["PGPASSWORD"] = password
    target = ["--no-password", f"--dbname={make_conninfo(**connection)}"] if connect else []
    command = [str(postgres_programs() / program), *target, *arguments]
    with tempfile.TemporaryFile() as complaints:
        process = subprocess.Popen(command, env=environment, stderr=complaints, **streams)
        try:
            yield process
        except BrokenPipeError:
            # Either this program stopped reading and says why, or the one that it feeds did.
            if process.stdout:
                raise
        finally:
            for pipe in filter(None, (process.stdout, process.stdin)):
                with suppress(BrokenPipeError):
                    pipe.close()
            process.wait()
        if process.returncode:
            complaints.seek(0)
            raise LaunchError(f"{program} failed: {complaints.read().decode(errors='replace').strip()}")
