from typing import Any

from django.core.management.base import BaseCommand

from apps.accounts.services.enrolment import FIRST_USER, create_first_user


class Command(BaseCommand):
    help = "Create the user admin, with every role in a first team, unless that user exists."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        if password := create_first_user():
            self.stdout.write(f"Password for {FIRST_USER}: {password}")
