from typing import Any

from django.core.management.base import BaseCommand, CommandError

from apps.uploads.integrity import damage_of, hashed_blobs


class Command(BaseCommand):
    help = "Check every stored file against its hash."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        stored = hashed_blobs()
        damaged = 0
        for damage in filter(None, map(damage_of, stored)):
            self.stdout.write(damage)
            damaged += 1
        if damaged:
            raise CommandError(f"{damaged:,} of {len(stored):,} stored files are damaged.")
        self.stdout.write(f"All {len(stored):,} stored files match their hashes.")
