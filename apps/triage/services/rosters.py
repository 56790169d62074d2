"""Registers the people of a roster."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, cast

from django.db import transaction
from django.db.models import CharField
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.core.bulk import update_from
from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.jobs.services import enqueue
from apps.triage.models import Casualty, Incident
from apps.triage.models.casualties import LONGEST_TAG
from apps.triage.science.manifest import match_tags
from apps.triage.science.roster import VOMITING, Roster, read_roster
from apps.triage.services import results
from apps.triage.services.incidents import REGISTRARS, provenance
from apps.triage.services.measuring import hold_inputs_still
from apps.uploads import contents
from apps.uploads import services as uploads
from apps.uploads.models import Upload

RECEPTION_DETAILS = ("name", "contact", "whereabouts", "symptoms", "destination")
LONGEST = {name: cast(CharField, Casualty._meta.get_field(name)).max_length or 0 for name in RECEPTION_DETAILS}
PEOPLE_PER_BATCH = 1000
BULK_BYTES = 2**16
"""A longer roster goes to the bulk queue, so that no station waits behind it."""


@transaction.atomic
def upload_roster(user: User, incident: Incident, files: Sequence[Any], paths: Sequence[str] = ()) -> Upload:
    user.require(REGISTRARS, *incident.team_ids())
    if len(files) != 1:
        raise InputError("Send one roster at a time.", ["files"])
    upload = Upload(**provenance(user, incident, REGISTRARS))
    uploads.store(upload, files, paths)
    upload.job = enqueue(
        user,
        upload.team_id,
        "triage.roster_bulk" if files[0].size > BULK_BYTES else "triage.roster",
        title=f"Read a roster for {incident}",
        page=reverse("reception", args=[incident.pk]),
        upload_id=upload.pk,
        incident_id=incident.pk,
    )
    upload.save(update_fields=["job"])
    return upload


def import_roster(upload: Upload, incident_id: int, progress: Progress) -> str:
    file = contents.only_file(upload)
    roster = read_roster(contents.read(file), LONGEST | {"casualty": LONGEST_TAG})
    known = match_tags(roster.people, Casualty.objects.filter(incident=incident_id).values_list("tag", flat=True))
    listed, tally = list(roster.people), Counter[str]()
    for start in range(0, len(listed), PEOPLE_PER_BATCH):
        progress(start / len(listed), f"{start:,} of {len(listed):,} people")
        batch = {known.get(tag, tag): tag for tag in listed[start : start + PEOPLE_PER_BATCH]}
        tally += _register(incident_id, roster, batch, f"Roster in {str(upload).lower()}")
    with transaction.atomic():
        upload.rejected.all().delete()
        uploads.reject(upload, [(file.path, problem) for problem in roster.problems])
    tally["rejected"] = len(roster.problems)
    return "; ".join(f"{tally[what]:,} {what}" for what in ("registered", "updated", "unchanged", "rejected")) + "."


@transaction.atomic
def _register(incident_id: int, roster: Roster, batch: Mapping[str, str], cause: str) -> Counter[str]:
    """`batch` maps each tag in the incident to its spelling in the roster."""
    hold_inputs_still()
    present = {casualty.tag: casualty for casualty in results.lock(incident_id, tag__in=list(batch))}
    new = {each.tag: each for each in results.newcomers(incident_id, [tag for tag in batch if tag not in present])}
    updated, unchanged = [], 0
    for tag, as_listed in batch.items():
        details, casualty = roster.people[as_listed], present.get(tag)
        if casualty is None:
            vars(new[tag]).update(details)
        elif casualty.name and details.get("name", casualty.name).casefold() != casualty.name.casefold():
            roster.problems.append(
                f"Line {roster.lines[as_listed]}: {tag} is registered under another name. "
                "If it is the same person, correct the name on their page."
            )
        elif any(getattr(casualty, name) != value for name, value in details.items()):
            vars(casualty).update(details, updated_at=timezone.now())
            updated.append(casualty)
        else:
            unchanged += 1
    update_from(updated, [*RECEPTION_DETAILS, VOMITING, "updated_at"])
    results.reassess([*new.values(), *updated], cause)
    return Counter(registered=len(new), updated=len(updated), unchanged=unchanged)
