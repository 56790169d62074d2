from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.accounts.services.enrolment import find_user
from apps.accounts.services.tokens import create_token


class Command(BaseCommand):
    help = "Print a new API token for a user."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")

    def handle(self, user: str, **options: Any) -> None:
        owner = find_user(user)
        if owner is None:
            raise CommandError(f"There is no user named {user}. Create one with adduser.")
        if not owner.is_active:
            raise CommandError(f"{user} is deactivated, so the token would be refused.")
        _, secret = create_token(owner, "Command line", by_command=True)
        self.stdout.write(secret)
