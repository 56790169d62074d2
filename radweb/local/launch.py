"""What `up`, `web`, `worker` and `setup` do."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core.management import call_command

from radweb.home import home
from radweb.local import schema, services
from radweb.local.address import Address
from radweb.local.commands import disconnect_django, load_django
from radweb.local.console import say
from radweb.local.database import EmbeddedDatabase, running_database, sole_launcher
from radweb.local.supervisor import Supervisor, supervising

TEND_SECONDS = 0.25


def setup() -> None:
    with running_database():
        _prepare_database()
        disconnect_django()
    say(f"ready to run without a network; data is in {home()}")


def up(address: Address, *, demo: bool) -> None:
    with _until_stopped(), sole_launcher():
        _prepare_address(address)
        with running_database() as database:
            _prepare_database()
            call_command("createadmin")
            sys.stdout.flush()
            disconnect_django()
            web_server = services.web_server(address)
            with supervising([web_server, *map(services.worker, services.QUEUES)]) as supervisor:
                if settings.DICOM_PORT:
                    supervisor.start(services.dicom_receiver())
                while not address.is_healthy():
                    _tend(supervisor, database)
                say(f"ready at {address.url} with data in {home()} (Ctrl-C stops it)")
                if demo:
                    supervisor.start(services.demo(address))
                while True:
                    _tend(supervisor, database)


def web(address: Address) -> None:
    with _until_stopped():
        _prepare_address(address)
        with running_database() as database:
            if database:
                _prepare_database()
                disconnect_django()
            with supervising([services.web_server(address)]) as supervisor:
                say(f"serving {address.url} (Ctrl-C stops it)")
                while True:
                    _tend(supervisor, database)


def worker(queues: list[str], concurrency: int | None) -> None:
    with _until_stopped(), running_database() as database:
        schema.install_queues()
        with supervising([services.worker(queue, concurrency) for queue in dict.fromkeys(queues)]) as supervisor:
            say(f"working on {' and '.join(queues)} (Ctrl-C stops it)")
            while True:
                _tend(supervisor, database)


def _prepare_address(address: Address) -> None:
    address.require_free()
    os.environ["RADWEB_ALLOWED_HOSTS"] = os.environ.get("RADWEB_ALLOWED_HOSTS") or address.allowed_host
    if certificate := address.certificate:
        say(f"the certificate's SHA-256 fingerprint is {certificate.fingerprint}")
        say(f"give the sender a copy of the certificate: --cafile {certificate.file}")


def _prepare_database() -> None:
    load_django()
    schema.migrate()
    schema.install_queues()


def _tend(supervisor: Supervisor, database: EmbeddedDatabase | None) -> None:
    time.sleep(TEND_SECONDS)
    if database and database.start_if_stopped():
        say("PostgreSQL ended; starting it again")
    supervisor.tend()


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Treat SIGTERM and a closed terminal (unless under nohup) as Ctrl-C, which ends the block without an error."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
    say("stopped")
