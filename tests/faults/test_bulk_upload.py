"""Real processes, stopped in the middle of a bulk upload. The report must equal that of an undisturbed run."""

import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psycopg
import pytest

from apps.core.locks import Lock
from radweb.demo.client import ApiError
from radweb.local.processes import python_module
from tests.launcher.process_table import postmaster_of, processes_of
from tests.services import RunningRadweb, free_port, wait_until


@pytest.fixture(scope="module")
def small_disk(tmp_path_factory):
    """A file system of its own for the data, where one can be mounted."""
    folder = tmp_path_factory.mktemp("disk")
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2500m", "tmpfs", folder], capture_output=True)
    yield folder
    if mounted.returncode == 0:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(scope="module")
def site(site_on, small_disk):
    with RunningRadweb(home=small_disk / "home") as radweb:
        yield site_on(radweb)


@pytest.fixture(scope="module")
def database(site):
    return site.radweb.database_url()


def kill(site, word):
    pids = [postmaster_of(site.radweb.home)] if word == "postgres" else []
    for pid in pids + [pid for pid, command in processes_of(site.radweb.home).items() if word in command]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("word", ["--queues=bulk", "postgres:"])
def test_a_kill_during_the_analysis(site, database, word):
    incident = site.new_incident()
    with psycopg.connect(database) as holder, psycopg.connect(database, autocommit=True) as watcher:
        accepted = site.send(incident)
        batches = f"FROM triage_batch WHERE upload_id = {accepted['id']}"
        # Holding the last batch keeps the job unfinished, however quick the machine is.
        wait_until(lambda: holder.execute(f"SELECT id {batches} ORDER BY id DESC LIMIT 1 FOR UPDATE").fetchone())
        wait_until(lambda: watcher.execute(f"SELECT id {batches} AND plan IS NULL").fetchone())
        kill(site, word)
        holder.close()
    site.outlast(lambda: site.api.finish(accepted))
    assert site.api.get(f"jobs/{accepted['job']}/")["interruptions"] >= 1
    assert site.report(incident) == site.undisturbed


@pytest.mark.parametrize("victim", ["uvicorn", "postgres"])
def test_a_kill_during_the_transfer_acknowledges_nothing(site, bulk_archive, victim):
    site.radweb.wait_until_healthy()
    incident = site.new_incident()
    route = f"incidents/{incident}/uploads/"
    whole = site.api.http.build_request(
        "POST", route, data={"instrument": site.instrument}, files={"files": ("a.zip", bulk_archive["incident.zip"])}
    )
    body = whole.read()

    def interrupted():
        yield body[: len(body) // 2]
        kill(site, victim)
        yield body[len(body) // 2 :]

    with suppress(httpx.TransportError):
        answer = site.new_client().http.post(route, content=interrupted(), headers=whole.headers)
        # PostgreSQL may be back before the last byte. Then the answer is a true one.
        if answer.status_code == 202:
            site.outlast(lambda: site.api.finish(answer.json()))
            assert site.report(incident) == site.undisturbed
            return
    assert site.outlast(lambda: [site.report(incident)]) == [[]]
    accepted = site.outlast(lambda: site.send(incident))
    site.outlast(lambda: site.api.finish(accepted))
    assert site.report(incident) == site.undisturbed


def test_the_same_archive_from_two_clients_at_once_and_then_again(site):
    site.radweb.wait_until_healthy()
    incident = site.new_incident()
    with ThreadPoolExecutor() as clients:
        answers = list(clients.map(site.send, [incident, incident]))
    for accepted in [*answers, site.send(incident)]:
        site.api.finish(accepted)
    assert site.report(incident) == site.undisturbed


def test_a_full_disk_refuses_the_upload_and_loses_nothing(site, small_disk, bulk_archive):
    if not small_disk.is_mount():
        pytest.skip("Filling a disk needs the right to mount one.")
    earlier, incident = site.api.get("incidents/")["results"][0]["id"], site.new_incident()
    # A comment makes it a new archive, which needs room of its own.
    files = {"incident.zip": bulk_archive["incident.zip"][:-2] + b"\x01\x00!"}
    filler = small_disk / "filler"
    with filler.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(small_disk).free - 90 * 2**20)
    for too_much in (files, {"few.zip": files["incident.zip"][: 15 * 2**20]}):
        with pytest.raises(ApiError, match="answered 507"):
            site.send(incident, too_much)
    assert site.report(earlier) == site.undisturbed
    filler.unlink()
    site.api.finish(site.send(incident, files))
    assert site.report(incident) == site.undisturbed


def test_a_disk_that_something_else_fills_loses_nothing(site, small_disk, database):
    if not small_disk.is_mount():
        pytest.skip("Filling a disk needs the right to mount one.")
    earlier, filler = site.api.get("incidents/")["results"][0]["id"], small_disk / "filler"
    with filler.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(small_disk).free - 2**20)
    with pytest.raises(psycopg.OperationalError), psycopg.connect(database) as other:
        other.execute("CREATE TABLE filler AS SELECT generate_series(1, 1000000)")
    filler.unlink()
    assert site.outlast(lambda: site.report(earlier)) == site.undisturbed


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not on PATH.")
def test_a_second_worker_on_redis_with_an_outside_database_shares_one_upload(site, database, tmp_path):
    """The first radweb's database is the outside one here. Its own workers are frozen, so two others must do it all."""
    port, incident = free_port(), site.new_incident()
    outside = {"DATABASE_URL": database, "CELERY_BROKER_URL": f"redis://127.0.0.1:{port}"}
    with ExitStack() as running:

        def start(*command, **options):
            process = running.enter_context(subprocess.Popen(command, **options))
            running.callback(process.terminate)

        for pid, command in processes_of(site.radweb.home).items():
            if "--queues=bulk" in command:
                os.kill(pid, signal.SIGSTOP)
                running.callback(os.kill, pid, signal.SIGCONT)
        start("redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", "", "--dir", tmp_path)
        for name in ("first", "second"):
            environment = site.radweb.environment | outside | {"RADWEB_HOME": str(tmp_path / name)}
            start(*python_module("radweb.cli", "worker", "bulk", "--concurrency=1"), env=environment)

        watcher, holder = (running.enter_context(psycopg.connect(database, autocommit=each)) for each in (True, False))
        holder.execute("SELECT pg_advisory_xact_lock(%s, %s)", [Lock.INCIDENT.value, incident])
        accepted = site.send(incident)
        # Each worker takes a batch, and then waits for the incident that this test holds.
        waiting = f"SELECT count(*) FROM pg_locks WHERE classid = {Lock.INCIDENT.value} AND NOT granted"
        wait_until(lambda: watcher.execute(waiting).fetchone() == (2,), seconds=120)
        holder.rollback()
        site.api.finish(accepted)
    assert site.report(incident) == site.undisturbed
