import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from radweb.home import database_url
from radweb.local.database import EmbeddedDatabase
from tests.launcher.process_table import postmaster_of, processes_of
from tests.services import RunningRadweb, free_port, wait_until


@pytest.fixture(scope="module")
def radweb():
    """A radweb of this module's own, which each test leaves running."""
    with RunningRadweb() as radweb:
        yield radweb


@pytest.fixture(scope="module")
def token(radweb):
    return radweb.command("token", "admin")


def accepts(radweb, token):
    return httpx.get(f"{radweb.url}/api/v1/jobs/", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def group_leaders(radweb, word):
    found = {pid for pid, command in processes_of(radweb.home).items() if word in command}
    return found & {os.getpgid(pid) for pid in found}


def test_a_second_up_on_the_same_home_is_refused(radweb):
    result = radweb.run("up", f"--port={free_port()}")

    assert result.returncode == 1
    assert "already running" in result.stderr
    assert radweb.address.is_healthy()


def test_a_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        radweb = RunningRadweb(f"--port={port}", home=tmp_path)
        with pytest.raises(RuntimeError, match=f"port {port} is in use"), radweb:
            pass


def test_the_triage_worker_never_loads_torch(radweb):
    [worker] = group_leaders(radweb, "--queues=triage")

    assert "libtorch" not in Path(f"/proc/{worker}/maps").read_text()


def test_killed_children_are_started_again(radweb, token):
    children = ["uvicorn", "--queues=triage", "--queues=training"]
    killed = {pid for word in children for pid in group_leaders(radweb, word)}
    assert len(killed) == len(children)

    for pid in killed:
        os.kill(pid, signal.SIGKILL)

    wait_until(lambda: all(group_leaders(radweb, word) - killed for word in children))
    radweb.wait_until_healthy()
    assert accepts(radweb, token)


def test_a_killed_database_is_started_again(radweb, token):
    killed = postmaster_of(radweb.home)

    os.kill(killed, signal.SIGKILL)

    wait_until(lambda: "PostgreSQL ended" in radweb.output)
    radweb.wait_until_healthy()
    assert postmaster_of(radweb.home) != killed
    assert accepts(radweb, token)


def test_kill_9_leaves_no_process_and_the_next_up_has_the_data(radweb, token):
    radweb.stop(signal.SIGKILL)
    wait_until(lambda: not processes_of(radweb.home), seconds=10)

    radweb.start()

    assert accepts(radweb, token)
    assert radweb.output.count(radweb.admin_password) == 1


def test_ctrl_c_stops_everything_cleanly(radweb):
    printed_before = len(radweb.output)

    assert radweb.stop(signal.SIGINT) == 0

    assert processes_of(radweb.home) == {}
    assert "Traceback" not in radweb.output[printed_before:]
    assert (radweb.home / "postgres.log").read_text().endswith("database system is shut down\n")
    radweb.start()


def test_commands_and_up_may_all_start_at_once_on_a_fresh_home():
    radweb = RunningRadweb()
    with ThreadPoolExecutor() as pool:
        adding = [pool.submit(radweb.command, "adduser", name, "--team", name, "--role", "operator") for name in "ab"]
        with radweb:
            for added in adding:
                added.result()

            assert accepts(radweb, radweb.command("token", "b"))
            assert radweb.stop(signal.SIGTERM) == 0
            assert processes_of(radweb.home) == {}


def test_up_runs_against_an_outside_database(monkeypatch, tmp_path):
    monkeypatch.setenv("RADWEB_HOME", str(tmp_path / "outside"))

    with EmbeddedDatabase(), RunningRadweb(environment={"DATABASE_URL": database_url()}) as radweb:
        assert accepts(radweb, radweb.command("token", "admin"))
        assert not (radweb.home / "postgres").exists()
