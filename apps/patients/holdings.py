"""Higher apps say how to export, move and erase what they hold of a person, from their `AppConfig.ready()`."""

from collections.abc import Iterator
from typing import Protocol

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.jobs.models import Job
from apps.patients.mentions import Mentions
from apps.patients.models import Patient
from apps.patients.packing import Entry


class Holder(Protocol):
    def export(self, user: User, patient: Patient) -> Iterator[Entry]:
        """Only what the user may see, and nothing of anyone else."""

    def move(self, gone: Patient, kept: Patient) -> None: ...

    def jobs(self, patient: Patient) -> QuerySet[Job]:
        """Those that read or write what an erasure changes."""

    def erase(self, patient: Patient, mentions: Mentions) -> set[int]:
        """Returns the blobs that it has let go of. Each is deleted unless something else refers to it."""


HOLDERS: list[Holder] = []


def register(holder: Holder) -> None:
    if holder not in HOLDERS:
        HOLDERS.append(holder)
