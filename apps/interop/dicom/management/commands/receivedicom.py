from argparse import ArgumentParser
from threading import Event
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Receive MR and CT by C-STORE from the listed callers."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=settings.DICOM_HOST or "127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=settings.DICOM_PORT or 11112, help="default: %(default)s")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        from apps.interop.dicom.receiver import listen

        try:
            server = listen(host, port)
        except (OSError, OverflowError, ValueError) as error:
            raise CommandError(f"Cannot receive DICOM on {host}, port {port}: {error}") from error
        self.stderr.write(f"Receiving DICOM as {settings.DICOM_AE_TITLE} on {host}, port {port}.", str)
        try:
            Event().wait()
        finally:
            server.ae.shutdown()
