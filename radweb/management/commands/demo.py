from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.accounts.models import Role
from apps.accounts.services.enrolment import find_user
from apps.accounts.services.tokens import create_token, revoke_token
from radweb.demo import imaging, respiration, triage
from radweb.demo.client import ApiError, Client
from radweb.local.certificate import trusting_only

DEMOS = [triage, respiration, imaging]


class Command(BaseCommand):
    help = "Fill a running radweb with simulated data, through its API."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--url", default="http://127.0.0.1:8000")
        parser.add_argument("--certificate", type=Path, help="the server's certificate, as PEM")

    def handle(self, url: str, certificate: Path | None, **options: Any) -> None:
        admin = find_user("admin")
        if admin is None or not (teams := admin.team_ids(Role.PHYSICIST)):
            raise CommandError("The demo runs as the user admin, who must be a physicist in a team.")
        verify = trusting_only(certificate) if certificate else True
        token, secret = create_token(admin, "Demo", by_command=True)
        self._say("Preparing the demo, on simulated data…")
        try:
            for demo in DEMOS:
                self._say(demo.run(Client(url, secret, verify), min(teams)))
        except ApiError as error:
            raise CommandError(error) from error
        finally:
            revoke_token(admin, token)

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
