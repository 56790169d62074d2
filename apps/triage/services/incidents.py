"""What a team does in an incident."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import Role, Team, User
from apps.accounts.scoping import owning_team
from apps.core.errors import Conflict, InputError
from apps.jobs.models import Job
from apps.jobs.services import enqueue
from apps.triage.models import Casualty, Circumstance, Incident, Instrument, ScanUpload
from apps.triage.science.vocabulary import Decision
from apps.triage.services import acts, results
from apps.triage.services.findings import HIDES_A_DOSE
from apps.triage.services.measuring import hold_inputs_still
from apps.uploads import services as uploads

BULK_BYTES = 4 * 2**20
"""A larger upload has a queue of its own, so that one person's scans never wait behind it."""
OPENERS = tuple(Role)
LEADERS = (Role.ADMINISTRATOR, Role.PHYSICIST, Role.CLINICIAN)
UPLOADERS = (Role.OPERATOR, Role.PHYSICIST)
REGISTRARS = acts.REGISTRARS
VOMITING = "minutes_to_vomiting"


@transaction.atomic
def create_incident(user: User, team: Team | None = None, **fields: Any) -> Incident:
    incident = Incident.objects.create(team=owning_team(user, team, OPENERS), **fields)
    audit.record(user, "created", incident, incident.team_id)
    return incident


@transaction.atomic
def change_incident(
    user: User, incident: Incident, opened_to: Sequence[Team] | None = None, **changes: Any
) -> Job | None:
    """Returns the job that decides everyone again, if the threshold has changed."""
    user.require(LEADERS, incident.team_id)
    if opened_to is not None:
        user.require([Role.ADMINISTRATOR], incident.team_id)
        incident.opened_to.set(opened_to)
        audit.record(user, "opened", incident, incident.team_id, teams=[team.pk for team in opened_to])
    old_threshold = incident.threshold_gy
    vars(incident).update(changes)
    incident.save(update_fields=list(changes))
    audit.record(user, "changed", incident, incident.team_id, threshold_gy=incident.threshold_gy)
    if incident.threshold_gy == old_threshold:
        return None
    title, page = f"Apply the new threshold to {incident}", incident.get_absolute_url()
    return enqueue(user, incident.team_id, "triage.rethreshold", title=title, page=page, incident_id=incident.pk)


def provenance(user: User, incident: Incident, roles: Iterable[Role], *preferred_teams: int) -> dict[str, Any]:
    """The fields of an upload to the incident. It belongs to one of the teams for which the user may send it."""
    teams = incident.team_ids()
    senders = user.team_ids(*roles).intersection(teams)
    team_id = next(team for team in (*preferred_teams, *teams) if team in senders)
    return {"team_id": team_id, "host_team_id": incident.team_id, "created_by": user, "simulated": incident.simulated}


@transaction.atomic
def upload_scans(
    user: User,
    incident: Incident,
    instrument: Instrument,
    files: Sequence[Any],
    paths: Sequence[str] = (),
    *,
    casualty: str = "",
    simulated: bool = False,
    **choices: Any,
) -> ScanUpload:
    user.require(UPLOADERS, *incident.team_ids())
    if (simulated or instrument.simulated) and not incident.simulated:
        raise InputError(
            "Simulated scans and instruments belong in a drill, and this incident is real.", ["instrument"]
        )
    upload = ScanUpload(
        **provenance(user, incident, UPLOADERS, instrument.team_id),
        incident=incident,
        instrument=instrument,
        casualty_tag=casualty,
        **choices,
    )
    uploads.store(upload, files, paths)
    title, page = f"Read scans for {incident}", incident.get_absolute_url()
    kind = "triage.ingest_bulk" if sum(file.size for file in files) > BULK_BYTES else "triage.ingest"
    upload.job = enqueue(user, upload.team_id, kind, title=title, page=page, upload_id=upload.pk)
    upload.save(update_fields=["job"])
    return upload


@transaction.atomic
def register_casualty(user: User, incident: Incident, tag: str, **details: Any) -> Casualty:
    user.require(REGISTRARS, *incident.team_ids())
    hold_inputs_still()
    for taken in results.lock(incident.pk, tag=tag):
        raise Conflict(f"This incident already has a casualty with that tag (id {taken.pk}).")
    casualty = Casualty.objects.create(
        incident=incident, tag=tag, volume_by_hand="tooth_volume_mm3" in details, **details
    )
    results.reassess([casualty], "Registered")
    audit.record(user, "created", casualty, incident.team_id)
    return casualty


@transaction.atomic
def change_casualty(user: User, casualty: Casualty, seen: datetime | None = None, **changes: Any) -> Casualty:
    casualty = acts.begin(user, REGISTRARS, casualty, seen)
    changes = {name: value for name, value in changes.items() if getattr(casualty, name) != value}
    if "patient" in changes and casualty.patient and casualty.patient.team_id not in user.team_ids():
        raise Conflict("Another team has linked this casualty to one of its patients.")
    if not changes:
        return casualty
    before, is_relinked = _history_of(casualty), "patient" in changes and casualty.patient_id
    for name, value in changes.items():
        setattr(casualty, name, value)
    after = _history_of(casualty)
    if before.keys() - after.keys() and not user.holds(acts.CLINICIANS, *casualty.incident.team_ids()):
        raise PermissionDenied("Only a clinician may remove a circumstance or the time to vomiting.")
    lines = [f"Recorded: {fact}." for key, fact in after.items() if fact != before.get(key)]
    lines += [f"Removed: {fact}." for key, fact in before.items() if key not in after]
    if others := sorted(changes.keys() - {"circumstances", VOMITING}):
        lines.append(f"Changed: {', '.join(others).replace('_mm3', '').replace('_', ' ')}.")
    if casualty.override == Decision.BELOW and (after.keys() - before.keys()) & {VOMITING, *HIDES_A_DOSE}:
        casualty.override = casualty.override_reason = ""
        lines.append("The clearance by override lapsed, as it was given without this.")
    casualty.volume_by_hand |= "tooth_volume_mm3" in changes
    casualty.save()
    if is_relinked:
        acts.note_new_identity(casualty)
    results.reassess([casualty], f"Details changed by {user}")
    acts.record(user, casualty, "changed", " ".join(lines), fields=sorted(changes))
    return casualty


def _history_of(casualty: Casualty) -> dict[str, str]:
    """What is on record that the tooth cannot show, in words."""
    facts = {value: str(Circumstance(value).label).lower() for value in casualty.circumstances}
    if casualty.minutes_to_vomiting is not None:
        facts[VOMITING] = f"vomited after {casualty.minutes_to_vomiting} minutes"
    return facts
