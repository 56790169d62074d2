import os
import stat
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from radweb.home import database_url, socket_folder
from radweb.local.binaries import cache_folder, postgres_programs
from radweb.local.database import EmbeddedDatabase
from radweb.local.errors import LaunchError
from radweb.local.processes import python_module
from tests.launcher.process_table import postmaster_of, processes_of


@pytest.fixture
def home(monkeypatch, tmp_path):
    """As awkward as a home can be: long, oddly named, and under a parent that is closed to other users."""
    tmp_path.chmod(0o700)
    folder = tmp_path / "剂量, 50% & more" / ("long" * 30)
    monkeypatch.setenv("RADWEB_HOME", str(folder))
    yield folder
    socket_folder().unlink(missing_ok=True)


def ask(query):
    with psycopg.connect(database_url()) as connection:
        return connection.execute(query).fetchone()[0]


def test_the_database_is_durable_unicode_and_private(home):
    with EmbeddedDatabase():
        assert ask("SHOW fsync") == ask("SHOW synchronous_commit") == "on"
        assert ask("SELECT upper('łódź')") == "ŁÓDŹ"
        assert ask("SHOW listen_addresses") == ""
        assert stat.S_IMODE(socket_folder().stat().st_mode) == 0o700
        assert Path(f"/proc/{postmaster_of(home)}").stat().st_uid != 0


def test_the_database_runs_until_its_last_lease_ends(home):
    first, second = EmbeddedDatabase(), EmbeddedDatabase()
    first.__enter__()
    with second:
        postmaster = postmaster_of(home)
        first.__exit__()
        assert ask("SELECT 1") == 1
        assert postmaster_of(home) == postmaster

    assert processes_of(home) == {}


def test_a_process_id_left_by_a_power_cut_does_not_block_the_start(home):
    with EmbeddedDatabase():
        pid_file = home / "postgres" / "postmaster.pid"
        _, *other_lines = pid_file.read_text().splitlines(keepends=True)
    pid_file.write_text("".join([f"{os.getpid()}\n", *other_lines]))

    with EmbeddedDatabase():
        assert ask("SELECT 1") == 1


def test_a_failed_start_shows_the_reason(home):
    with EmbeddedDatabase(), (home / "postgres" / "postgresql.conf").open("a") as configuration:
        configuration.write("shared_buffers = plenty\n")

    with pytest.raises(LaunchError, match="shared_buffers"), EmbeddedDatabase():
        pass


def test_an_ordinary_user_needs_no_second_account():
    """Root poses as one in a user namespace, because its Python may lie where no other account can read it."""
    as_user = ["unshare", "--map-user=daemon", "--map-group=daemon"] if os.geteuid() == 0 else []
    if subprocess.run([*as_user, "true"]).returncode:
        pytest.skip("User namespaces are not available.")
    postgres_programs()

    with tempfile.TemporaryDirectory() as folder:
        environment = {"PATH": os.defpath, "RADWEB_HOME": folder, "RADWEB_CACHE": str(cache_folder())}
        command = python_module("radweb.cli", "adduser", "ann", "--team", "ward", "--role", "operator")
        subprocess.run([*as_user, *command], env=environment, check=True)

        assert Path(folder, "postgres", "PG_VERSION").stat().st_uid == os.geteuid()
