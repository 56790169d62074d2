"""A clinician's say in a result: relabelling, overriding and signing off; and the answer to a recall."""

from datetime import datetime

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.core.locks import Lock
from apps.triage.models import DECISIONS, Casualty, Event, Incident, Review, Scan
from apps.triage.science.dosimeter import MATTERS_OF_JUDGEMENT
from apps.triage.science.vocabulary import Decision, Label
from apps.triage.services import acts, results
from apps.triage.services.acts import CLINICIANS, REGISTRARS
from apps.triage.services.measuring import dosimeter_of
from apps.triage.services.recordings import spectra_of

SIGNED_OFF_AS = "Signed off as "
OVERRIDES = {decision: name for decision, name in DECISIONS if decision != Decision.NOT_MEASURED}


@transaction.atomic
def relabel(user: User, scan: Scan, label: str) -> Scan:
    casualty = acts.begin(user, CLINICIANS, scan.casualty)
    current = casualty.scans.filter(pk=scan.pk).first()
    if current is None:
        raise Conflict("This scan has just been taken from its tag.")
    scan = current
    if scan.calibration is None:
        raise Conflict(f"This scan cannot be labelled while it has no dose, as {scan.reason}.")
    if label == scan.label:
        return scan
    if label == Label.VALID:
        # An earlier relabelling has replaced the stored reason, so the scan is screened again.
        [fault] = dosimeter_of(scan.calibration).measure(spectra_of([scan])).reasons
        if fault not in MATTERS_OF_JUDGEMENT:
            raise InputError(f"This scan can never be valid, as {fault}.", ["label"])
    was = scan.get_label_display()
    scan.label, scan.reason, scan.relabelled = label, "labelled by a clinician", True
    scan.save(update_fields=["label", "reason", "relabelled"])
    results.reassess([casualty], f"Scan relabelled by {user}")
    text = f"Relabelled {scan} from “{was}” to “{scan.get_label_display()}”."
    acts.record(user, casualty, "relabelled a scan of", text, scan=scan.pk)
    return scan


@transaction.atomic
def override(user: User, casualty: Casualty, decision: str, reason: str, seen: datetime | None = None) -> Casualty:
    casualty = acts.begin(user, CLINICIANS, casualty, seen)
    if decision not in OVERRIDES:
        raise InputError("To set a measurement aside, relabel its scans or choose borderline.", ["decision"])
    casualty.override, casualty.override_reason = decision, reason
    results.reassess([casualty], f"Overridden by {user}")
    if not casualty.override:
        raise Conflict("A new threshold or calibration is being applied to this result. Look again once it has been.")
    text = f"Overrode “{casualty.get_computed_decision_display()}” with “{OVERRIDES[decision]}”: {reason}"
    acts.record(user, casualty, "overrode", text)
    return casualty


@transaction.atomic
def withdraw_override(user: User, casualty: Casualty, seen: datetime | None = None) -> Casualty:
    casualty = acts.begin(user, CLINICIANS, casualty, seen)
    if casualty.override:
        text = f"Withdrew the override “{casualty.get_override_display()}”."
        casualty.override = casualty.override_reason = ""
        results.reassess([casualty], f"Override withdrawn by {user}")
        acts.record(user, casualty, "withdrew the override of", text)
    return casualty


@transaction.atomic
def sign_off(user: User, casualty: Casualty, seen: datetime | None = None) -> Casualty:
    casualty = acts.begin(user, CLINICIANS, casualty, seen)
    if casualty.decision == Decision.NOT_MEASURED and casualty.review == Review.PENDING:
        raise Conflict("There is no result to sign off yet.")
    if _sign(user, Casualty.objects.filter(pk=casualty.pk).exclude(review=Review.SIGNED)):
        audit.record(user, "signed off", casualty, casualty.incident.team_id)
        casualty.refresh_from_db()
    return casualty


@transaction.atomic
def sign_off_all(user: User, incident: Incident, seen: datetime | None = None) -> int:
    """Returns how many were signed. Whoever has changed since `seen` is left for another look."""
    user.require(CLINICIANS, *incident.team_ids())
    Lock.INCIDENT.hold_in_transaction(incident.pk)
    waiting = unsigned(incident)
    signed = _sign(user, waiting.filter(updated_at__lte=seen) if seen else waiting)
    if signed:
        audit.record(user, "signed off", incident, incident.team_id, casualties=signed)
    return signed


def unsigned(incident: Incident) -> QuerySet[Casualty]:
    return incident.casualties.exclude(review=Review.SIGNED).exclude(decision=Decision.NOT_MEASURED.value)


def _sign(user: User, casualties: QuerySet[Casualty]) -> int:
    chosen, parameters = casualties.values("pk").query.sql_with_params()
    now = timezone.now()
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH signed AS (UPDATE {Casualty._meta.db_table} "
            "SET review = %s, signed_by_id = %s, signed_at = %s, updated_at = %s "
            f"WHERE id IN ({chosen}) RETURNING id, decision, signed_by_id, signed_at) "
            f"INSERT INTO {Event._meta.db_table} (casualty_id, user_id, created_at, text) "
            "SELECT id, signed_by_id, signed_at, %s || replace(decision, '_', ' ') || '.' FROM signed",
            [Review.SIGNED.value, user.pk, now, now, *parameters, SIGNED_OFF_AS],
        )
        return int(cursor.rowcount)


@transaction.atomic
def acknowledge_recall(user: User, casualty: Casualty, note: str = "", seen: datetime | None = None) -> Casualty:
    casualty = acts.begin(user, REGISTRARS, casualty, seen)
    if casualty.recalled_at:
        casualty.recalled_at = None
        casualty.save(update_fields=["recalled_at"])
        text = f"Acknowledged the recall: {note}" if note else "Acknowledged the recall."
        acts.record(user, casualty, "acknowledged the recall of", text)
    return casualty
