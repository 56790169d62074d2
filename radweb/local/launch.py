"""What `up`, `web`, `worker` and `setup` do."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from django.conf import settings
from django.core.management import call_command

from radweb.home import home
from radweb.local import schema, services
from radweb.local.claims import serving, sole_launcher
from radweb.local.commands import disconnect_django, load_django
from radweb.local.console import say
from radweb.local.database import EmbeddedDatabase, running_database
from radweb.local.listening import ListeningOptions, prepare_address
from radweb.local.supervisor import Service, Supervisor, supervising

TEND_SECONDS = 0.25


def setup() -> None:
    load_django()
    with running_database():
        schema.bring_up_to_date()
        disconnect_django()
    say(f"ready to run without a network; data is in {home()}")


def up(listening: ListeningOptions, *, demo: bool) -> None:
    with _until_stopped(), sole_launcher():
        address = prepare_address(listening)
        load_django()
        with running_database() as database:
            schema.bring_up_to_date()
            call_command("createadmin")
            sys.stdout.flush()
            disconnect_django()
            web_server = services.web_server(address)
            with serving(), supervising([web_server, *map(services.worker, services.QUEUES)]) as supervisor:
                if settings.DICOM_PORT:
                    supervisor.start(services.dicom_receiver())
                while not address.is_healthy():
                    _tend(supervisor, database)
                say(f"ready at {address.url} with data in {home()} (Ctrl-C stops it)")
                if demo:
                    supervisor.start(services.demo(address))
                while True:
                    _tend(supervisor, database)


def web(listening: ListeningOptions) -> None:
    with _until_stopped():
        address = prepare_address(listening)
        _run_alone([services.web_server(address)], f"serving {address.url}")


def worker(queues: list[str], concurrency: int | None) -> None:
    with _until_stopped():
        workers = [services.worker(queue, concurrency) for queue in dict.fromkeys(queues)]
        _run_alone(workers, f"working on {' and '.join(queues)}")


def _run_alone(chosen: list[Service], doing: str) -> NoReturn:
    load_django()
    with running_database() as database:
        # An outside database is shared, so only `up`, `setup` and `migrate` change its tables.
        if database:
            schema.migrate()
        schema.install_queues()
        disconnect_django()
        with serving(), supervising(chosen) as supervisor:
            say(f"{doing} (Ctrl-C stops it)")
            while True:
                _tend(supervisor, database)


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
