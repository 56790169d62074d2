"""A pytest plugin: a throwaway PostgreSQL for the tests in this process, and a whole radweb for those outside it."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from radweb.home import home
from radweb.local.address import Address
from radweb.local.commands import disconnect_django
from radweb.local.database import EmbeddedDatabase
from radweb.local.processes import die_with_parent, python_module

SETTINGS_OF_THIS_PROCESS = {
    "DJANGO_SETTINGS_MODULE",
    "DATABASE_URL",
    "CELERY_BROKER_URL",
    "RADWEB_SECRET_KEY",
    "RADWEB_ALLOWED_HOSTS",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was still false after {seconds} s")
        time.sleep(0.05)
    return value


class RunningRadweb:
    """The real `radweb up` on a free loopback port, as a context manager. Its home is temporary unless given."""

    def __init__(self, *up_arguments, home=None, environment=None):
        self._scratch = Path(tempfile.mkdtemp(prefix="radweb-up-"))
        self._up_arguments = up_arguments
        self._log = self._scratch / "up.log"
        self.home = Path(home or self._scratch / "home")
        self.address = Address("127.0.0.1", free_port())
        self.url = self.address.url
        inherited = {name: value for name, value in os.environ.items() if name not in SETTINGS_OF_THIS_PROCESS}
        self.environment = inherited | {"RADWEB_HOME": str(self.home)} | (environment or {})
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._scratch)

    @property
    def output(self):
        """All that `up` has printed, over all of its starts."""
        return self._log.read_text()

    @property
    def admin_password(self):
        return re.search(r"Password for admin: (\S+)", self.output)[1]

    def start(self):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                python_module("radweb.cli", "up", f"--port={self.address.port}", *self._up_arguments),
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=die_with_parent(signal.SIGTERM),
            )
        self.wait_until_healthy()

    def wait_until_healthy(self):
        try:
            wait_until(lambda: self.process.poll() is not None or self.address.is_healthy(), seconds=120)
        except TimeoutError:
            raise TimeoutError(f"radweb up is not healthy:\n{self.output}") from None
        if self.process.poll() is not None:
            raise RuntimeError(f"radweb up ended:\n{self.output}")

    def stop(self, stop_signal=signal.SIGTERM):
        """Return the exit status."""
        if self.process is None:
            return None
        self.process.send_signal(stop_signal)
        return self.process.wait(90)

    def run(self, *arguments):
        """Run a radweb command on this home, whether or not it succeeds."""
        command = python_module("radweb.cli", *arguments)
        return subprocess.run(command, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def command(self, *arguments):
        """Run a radweb command on this home, and return its standard output without the last newline."""
        result = self.run(*arguments)
        if result.returncode:
            raise RuntimeError(f"radweb {' '.join(arguments)} failed:\n{result.stdout}{result.stderr}")
        return result.stdout.removesuffix("\n")

    def database_url(self):
        return self.command("shell", "--no-imports", "-c", "from radweb import home; print(home.database_url())")


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """pytest-django asks for this just before it creates the test database."""
    throwaway = home()
    if throwaway.exists():
        pytest.exit(f"The tests must not touch {throwaway}: run them with tests.settings.", returncode=4)
    try:
        with EmbeddedDatabase():
            yield
            disconnect_django()
    finally:
        shutil.rmtree(throwaway, ignore_errors=True)


@pytest.fixture(scope="session")
def running_radweb():
    with RunningRadweb() as radweb:
        yield radweb


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    """CI installs every program that a test needs, so a skip there would hide a test that never runs."""
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[2]}"
    return report
