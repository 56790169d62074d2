"""Lints the files in docker/, and runs the compose file's commands as plain processes on loopback.

redis-server stands in for Valkey, and the tests' PostgreSQL for its container. The image is not built.
"""

import os
import secrets
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml
from psycopg.conninfo import make_conninfo

from radweb.demo.client import Client
from radweb.home import database_url
from radweb.local.encryption import certificate_for
from radweb.local.processes import die_with_parent, python_module
from tests.respiration.clinic import breathing
from tests.services import SETTINGS_OF_THIS_PROCESS, free_port, wait_until

DOCKER = Path(__file__).parents[2] / "docker"
SECRETS = {name: secrets.token_hex(32) for name in ("POSTGRES_PASSWORD", "VALKEY_PASSWORD", "RADWEB_SECRET_KEY")}

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["docker-compose", "caddy", "redis-server"])),
    reason="docker-compose, caddy or redis-server is not on PATH.",
)


def compose_config(variables):
    environment = {"PATH": os.environ["PATH"], "RADWEB_HOST": "radweb.example", **variables}
    with tempfile.NamedTemporaryFile() as empty:
        command = ["docker-compose", f"--file={DOCKER / 'compose.yaml'}", f"--env-file={empty.name}", "config"]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    result = compose_config(SECRETS)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


def environment_of(service):
    inherited = {name: value for name, value in os.environ.items() if name not in SETTINGS_OF_THIS_PROCESS}
    return inherited | service.get("environment", {})


def test_the_dockerfile_passes_hadolint():
    result = subprocess.run([Path(sys.executable).with_name("hadolint"), DOCKER / "Dockerfile"], capture_output=True)
    assert result.returncode == 0, result.stdout.decode()


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert result.returncode and f"Set {missing}" in result.stderr


def test_only_the_proxy_is_published_by_default(services):
    published = [name for name, service in services.items() if "ports" in service and "profiles" not in service]
    assert published == ["proxy"]


def test_djangos_deployment_checks_are_clean(services):
    command = python_module("radweb.cli", "check", "--deploy", "--fail-level=WARNING")
    result = subprocess.run(command, env=environment_of(services["web"]), capture_output=True, text=True)
    assert "no issues (0 silenced)" in result.stdout, result.stderr


@pytest.fixture
def empty_database(django_db_setup):
    server = database_url()
    with psycopg.connect(server, autocommit=True) as session:
        session.execute("CREATE DATABASE composed")
        yield make_conninfo(server, dbname="composed")
        session.execute("DROP DATABASE composed WITH (FORCE)")


def test_the_services_run_a_job_through_the_proxy(services, empty_database, monkeypatch, tmp_path):
    monkeypatch.setenv("RADWEB_HOME", str(tmp_path / "home"))
    certificate = certificate_for("127.0.0.1", https=True)
    web_port, proxy_port, broker_port = free_port(), free_port(), free_port()
    shared = services["setup"]["environment"]
    on_loopback = {
        shared["DATABASE_URL"]: empty_database,
        "@valkey": f"@127.0.0.1:{broker_port}",
        "valkey-server": "redis-server",
        "--host=0.0.0.0": "--host=127.0.0.1",
        "--port=8000": f"--port={web_port}",
        "127.0.0.1:8000": f"127.0.0.1:{web_port}",
        "web:8000": f"127.0.0.1:{web_port}",
        ":443 {": f":{proxy_port} {{\n\tbind 127.0.0.1",
        "/run/secrets/certificate": str(certificate.file),
        "/run/secrets/key": str(certificate.key_file),
        "/etc/caddy": str(tmp_path),
    }

    def local(text):
        for in_container, here in on_loopback.items():
            text = text.replace(in_container, here)
        return text

    def launch(name, *extra, command=None, **streams):
        service = services[name]
        arguments = [*map(local, command or service["command"]), *extra]
        environment = {name: local(value) for name, value in environment_of(service).items()}
        return subprocess.Popen(
            python_module("radweb.cli", *arguments) if "build" in service else arguments,
            env=environment | dict.fromkeys(["XDG_DATA_HOME", "XDG_CONFIG_HOME"], str(tmp_path)),
            cwd=tmp_path,
            text=True,
            preexec_fn=die_with_parent(signal.SIGTERM),
            **streams,
        )

    def output_of(*command):
        return launch("setup", command=command, stdout=subprocess.PIPE).communicate()[0].strip()

    def is_healthy():
        with suppress(httpx.TransportError):
            return api.http.get(f"{api.url}/healthz").is_success

    (tmp_path / "Caddyfile").write_text(local((DOCKER / "Caddyfile").read_text()))
    with ExitStack() as stack:
        log = stack.enter_context((tmp_path / "log").open("a"))
        stack.callback(lambda: print((tmp_path / "log").read_text()))

        def start(name, *extra):
            process = stack.enter_context(launch(name, *extra, stdout=log, stderr=log))
            stack.callback(process.terminate)
            return process

        start("valkey", "--bind", "127.0.0.1", "--port", str(broker_port))
        assert start("setup").wait() == 0
        web, *_ = map(start, ["web", "triage-worker", "training-worker", "proxy"])
        assert "Password for admin" in output_of("createadmin")
        token = output_of("token", "admin")
        api = Client(f"https://127.0.0.1:{proxy_port}", token, ssl.create_default_context(cafile=certificate.file))
        wait_until(is_healthy, seconds=120)

        patient = api.post("patients/", identifier="C1", family_name="Meier")["id"]
        api.finish(api.upload("respiratory-sessions/", {"trace.csv": breathing()}, patient=patient))
        metrics = api.request("GET", "metrics/")
        assert 'radweb_workers{queue="triage"} 1.0' in metrics.text
        assert "max-age=31536000" in metrics.headers["Strict-Transport-Security"]
        _, _, *probe = map(local, services["web"]["healthcheck"]["test"])
        assert subprocess.run([sys.executable, *probe], env={}).returncode == 0

        web.terminate()
        assert web.wait() == 0
        assert api.http.get("patients/", params={"search": "Meier"}).status_code == 502

    logged = (tmp_path / "log").read_text()
    assert '"status":502' in logged
    assert not any(secret in logged for secret in ("Meier", token, *SECRETS.values()))
