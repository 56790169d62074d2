import json
import stat
import zipfile

import psycopg
import pytest
from django.db import connection
from psycopg.conninfo import make_conninfo

from radweb.backups.file import DUMP, MANIFEST, verified
from radweb.backups.restoring import restore
from radweb.backups.taking import backup
from radweb.demo.client import Client
from radweb.home import database_url, home
from radweb.local import schema
from radweb.local.claims import serving
from radweb.local.errors import LaunchError
from tests.services import RunningRadweb


@pytest.fixture
def outside(django_db_setup, monkeypatch, tmp_path):
    """A small outside database, and a backup of it from before its note was changed."""
    server = database_url()
    with psycopg.connect(server, autocommit=True) as session:
        session.execute("CREATE DATABASE outside")
        monkeypatch.setenv("DATABASE_URL", make_conninfo(server, dbname="outside"))
        monkeypatch.setenv("RADWEB_HOME", str(tmp_path / "home"))
        execute(
            "CREATE TABLE django_migrations (id int, app text, name text);"
            "CREATE TABLE notes (note text); INSERT INTO notes VALUES ('old 剂量')"
        )
        backup(tmp_path / "backup.zip")
        execute("UPDATE notes SET note = 'new'")
        yield tmp_path / "backup.zip"
        session.execute("DROP DATABASE outside WITH (FORCE)")


def execute(statement):
    with psycopg.connect(database_url()) as session:
        cursor = session.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def change_manifest(path, **changes):
    with zipfile.ZipFile(path) as archive:
        dump, manifest = archive.read(DUMP), json.loads(archive.read(MANIFEST))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(DUMP, dump)
        archive.writestr(MANIFEST, json.dumps(manifest | changes))


def test_a_backup_of_a_running_radweb_restores_into_an_empty_home(running_radweb, tmp_path):
    Client(running_radweb.url, running_radweb.command("token", "admin")).post(
        "patients/", identifier="BACKED-UP", family_name="Müller"
    )
    running_radweb.command("backup", str(tmp_path / "backup.zip"))
    assert stat.S_IMODE((tmp_path / "backup.zip").stat().st_mode) == 0o600

    copy = RunningRadweb()
    try:
        copy.command("restore", str(tmp_path / "backup.zip"))
        query = "print(Patient.objects.get(identifier='BACKED-UP').family_name)"
        assert copy.command("shell", "-c", query).endswith("Müller")
    finally:
        copy.__exit__()


def test_data_is_replaced_only_on_request_and_is_kept(outside):
    with pytest.raises(LaunchError, match="--replace"):
        restore(outside, replace=False)
    with psycopg.connect(database_url()), pytest.raises(LaunchError, match="in use"):
        restore(outside, replace=True)
    assert execute("SELECT note FROM notes") == "new"

    restore(outside, replace=True)
    assert execute("SELECT note FROM notes") == "old 剂量"

    [kept] = (home() / "backups").iterdir()
    restore(kept, replace=True)
    assert execute("SELECT note FROM notes") == "new"


def test_a_bad_backup_changes_nothing(outside):
    whole = outside.read_bytes()
    faults = [
        ("damaged", lambda: outside.write_bytes(whole[:-100])),
        ("damaged", lambda: outside.write_bytes(whole[:500] + bytes([whole[500] ^ 1]) + whole[501:])),
        ("its hash", lambda: change_manifest(outside, sha256="0")),
        ("rows is in notes", lambda: change_manifest(outside, rows={"notes": 2, "django_migrations": 0})),
        ("newer radweb", lambda: change_manifest(outside, migrations=["triage.9999_future"])),
    ]
    for complaint, spoil in faults:
        outside.write_bytes(whole)
        spoil()
        with pytest.raises(LaunchError, match=complaint):
            restore(outside, replace=True)
    assert execute("SELECT note FROM notes") == "new"


def test_a_load_that_fails_midway_changes_nothing(outside):
    execute("CREATE SCHEMA clashing; CREATE TABLE filler AS SELECT generate_series(1, 100000)")
    backup(clashing := outside.with_name("clashing.zip"))
    execute("UPDATE notes SET note = 'newest'")
    with pytest.raises(LaunchError, match=r"psql failed.*clashing"):
        restore(clashing, replace=True)
    assert execute("SELECT note FROM notes") == "newest"


def test_a_backup_overwrites_no_file(outside):
    with pytest.raises(LaunchError, match="exists already"):
        backup(outside)
    assert list(outside.parent.iterdir()) == [outside]


@pytest.fixture
def embedded(db, monkeypatch):
    monkeypatch.setattr("radweb.home.DATABASE_NAME", connection.settings_dict["NAME"])


def forget_a_migration():
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM django_migrations WHERE app = 'sessions'")


def test_tables_are_not_migrated_under_a_running_radweb(embedded):
    with serving():
        schema.migrate()
        forget_a_migration()
        with pytest.raises(LaunchError, match="older version is still running"):
            schema.migrate()


def test_the_database_of_a_newer_radweb_is_refused(embedded):
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('triage', '9999_future', now())")
    with pytest.raises(LaunchError, match=r"newer radweb.*9999_future"):
        schema.migrate()


def test_the_embedded_database_is_backed_up_before_it_is_migrated(embedded, monkeypatch):
    schema.migrate()
    assert not (home() / "backups").exists()

    forget_a_migration()
    found = []
    monkeypatch.setattr(schema, "call_command", lambda *_, **__: found.extend((home() / "backups").iterdir()))
    schema.migrate()
    assert [verified(path).rows["auth_permission"] > 0 for path in found] == [True]
