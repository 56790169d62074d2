from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from apps.accounts.forms import TokenForm
from apps.accounts.services.enrolment import find_user
from apps.accounts.services.tokens import DEFAULT_DAYS, create_token


class Command(BaseCommand):
    help = "Print a new API token for a user."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")
        parser.add_argument("--name", default="Command line", help="what will use it")
        parser.add_argument("--days", type=int, default=DEFAULT_DAYS, help="how long it lasts (default: %(default)s)")
        parser.add_argument("--read-only", action="store_true", help="refuse every change")

    def handle(self, user: str, name: str, days: int, read_only: bool, **options: Any) -> None:
        given = TokenForm({"name": name, "days": days})
        if not given.is_valid():
            raise CommandError(" ".join(f"--{option}: {errors[0]}" for option, errors in given.errors.items()))
        owner = find_user(user)
        if owner is None:
            raise CommandError(f"There is no user named {user}. Create one with adduser.")
        if not owner.is_active:
            raise CommandError(f"{user} is deactivated, so the token would be refused.")
        _, secret = create_token(owner, name, days=days, read_only=read_only, by_command=True)
        self.stdout.write(secret)
