from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.accounts.models import Role
from apps.accounts.services.enrolment import enrol, find_user
from apps.core.errors import InputError


class Command(BaseCommand):
    help = "Give a user roles in a team. Creates the user and the team when they are new."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--team", required=True)
        parser.add_argument("--role", required=True, action="append", choices=Role.values, help="may be repeated")

    def handle(self, name: str, team: str, role: list[str], **options: Any) -> None:
        existed = find_user(name) is not None
        try:
            password = enrol(name, team, role)
        except ValidationError as error:
            raise CommandError(" ".join(["The user name or the team name is not valid.", *error.messages])) from error
        except InputError as error:
            raise CommandError(error) from error
        self.stdout.write(f"{name} is {' and '.join(role)} in {team}.")
        if password and existed:
            self.stdout.write("Another team's administrator had issued its password. Its tokens are revoked.")
        if password:
            self.stdout.write(f"Password for {name}: {password}")
