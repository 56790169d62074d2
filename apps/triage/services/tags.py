"""Puts right whose scans are whose: corrects a tag, merges two, or moves one upload's scans."""

from django.db import transaction
from django.db.models import Max, QuerySet, TextField, Value
from django.db.models.functions import Concat, Left
from django.template.defaultfilters import pluralize
from django.utils import timezone

from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.triage.models import FINDING_FIELDS, Casualty, Caution, Event, Misfiling, Result, Review, Scan
from apps.triage.models.casualties import URGENCY
from apps.triage.science.vocabulary import Decision
from apps.triage.services import acts, halves, results, twins
from apps.triage.services.acts import REGISTRARS

JOINED_TEXTS = ("name", "contact", "whereabouts", "symptoms", "destination", "notes")


@transaction.atomic
def correct_tag(user: User, casualty: Casualty, tag: str) -> Casualty:
    casualty = acts.begin(user, REGISTRARS, casualty)
    if tag == casualty.tag:
        return casualty
    if results.lock(casualty.incident_id, tag=tag):
        raise Conflict("Somebody has that tag already. If they are the same person, merge the two.")
    text = f"Corrected the tag from {casualty.tag} to {tag}."
    _note_misfiling(casualty.scans.all(), casualty, tag)
    halves.refile(halves.waiting_under(casualty), tag)
    casualty.tag = tag
    casualty.save(update_fields=["tag"])
    acts.note_new_identity(casualty)
    _reassess_with_twins([casualty], _holders(casualty.scans.all()), f"Tag corrected by {user}")
    acts.record(user, casualty, "corrected the tag of", text)
    return casualty


@transaction.atomic
def move_scans(user: User, casualty: Casualty, upload: int, to: str = "") -> Casualty:
    """Files the scans under the tag `to`, which may be new, or else under nobody. Their archive stays as it is."""
    casualty = acts.begin(user, REGISTRARS, casualty)
    scans = casualty.scans.filter(upload=upload)
    if not (count := scans.count()):
        raise InputError("This casualty has no scans from that upload.", ["upload"])
    if to == casualty.tag:
        raise InputError("The scans are under that tag already.", ["to"])
    holders, cause = _holders(scans), f"Scans refiled by {user}"
    what = f"{count} scan{pluralize(count)} of upload {upload}"
    waiting = halves.waiting_under(casualty).filter(upload=upload)
    if to:
        [owner] = results.lock(casualty.incident_id, tag=to) or [casualty.incident.casualties.create(tag=to)]
        _hand_over(scans, casualty, owner)
        halves.refile(waiting, to)
        _reassess_with_twins([casualty, owner], holders, cause)
        acts.record(user, owner, "moved scans to", f"Moved {what} here from {casualty.tag}.", upload=upload)
    else:
        _note_misfiling(scans, casualty)
        scans.delete()
        waiting.delete()
        _reassess_with_twins([casualty], holders, cause)
    text = f"Moved {what} to {to}." if to else f"Took {what} off this tag."
    acts.record(user, casualty, "took scans from", text, upload=upload, scans=count)
    return casualty


@transaction.atomic
def merge(user: User, casualty: Casualty, into: str) -> Casualty:
    """Returns the casualty with the tag `into`, who takes over everything. The other is removed."""
    gone = acts.begin(user, REGISTRARS, casualty)
    found = results.lock(gone.incident_id, tag=into)
    if not found or into == gone.tag:
        raise InputError("Give the tag of another casualty of this incident.", ["into"])
    [kept] = found
    if gone.patient_id and kept.patient_id and gone.patient_id != kept.patient_id:
        raise Conflict("The two are linked to different patients. Unlink the wrong one first.")
    holders, cause = _holders(gone.scans.all()), f"Merged by {user}"
    text = f"Merged {gone.tag} ({gone.get_decision_display()}) into {kept.tag} ({kept.get_decision_display()})."
    _hand_over(gone.scans.all(), gone, kept)
    halves.refile(halves.waiting_under(gone), kept.tag)
    gone.results.update(casualty=kept, cause=Left(Concat(Value(f"As {gone.tag[:40]}: "), "cause"), 100))
    gone.events.update(casualty=kept, text=Concat(Value(f"As {gone.tag}: "), "text", output_field=TextField()))
    _take_cautious_facts(kept, gone)
    _take_review(kept, gone)
    kept.save()
    results.decisions_changed.send(Casualty, incident_id=kept.incident_id, casualties=[gone, kept])
    Casualty.objects.filter(pk=gone.pk).delete()

    latest = kept.results.aggregate(latest=Max("pk", default=0))["latest"]
    _reassess_with_twins([kept], holders, cause)
    if not kept.results.filter(pk__gt=latest).exists():
        # The record must end with the present result, and not with the other tag's last.
        finding = {name: getattr(kept, name) for name in (*FINDING_FIELDS, "tooth_volume_mm3")}
        Result.objects.create(casualty=kept, cause=cause[:100], **finding)
    if gone.decision == Decision.BELOW and kept.decision != Decision.BELOW and not kept.recalled_at:
        kept.recalled_at = timezone.now()
        kept.save(update_fields=["recalled_at"])
        Event.objects.create(casualty=kept, text=f"{results.RECALLED} Cause: {cause}.")
    acts.record(user, kept, "merged another into", text, merged=gone.pk)
    return kept


def _take_cautious_facts(kept: Casualty, gone: Casualty) -> None:
    both = kept, gone
    for name in JOINED_TEXTS:
        joined = "; ".join(dict.fromkeys(text for each in both if (text := getattr(each, name))))
        setattr(kept, name, joined[: getattr(Casualty, name).field.max_length])
    # Earlier vomiting and a smaller tooth both mean a higher dose.
    for name in ("minutes_to_vomiting", "tooth_volume_mm3"):
        setattr(kept, name, min((value for each in both if (value := getattr(each, name)) is not None), default=None))
    kept.volume_by_hand |= gone.volume_by_hand
    kept.manifest_volumes = sorted({*kept.manifest_volumes, *gone.manifest_volumes})
    kept.circumstances = sorted({*kept.circumstances, *gone.circumstances})
    kept.cautions = gone.cautions | kept.cautions
    kept.patient_id = kept.patient_id or gone.patient_id


def _take_review(kept: Casualty, gone: Casualty) -> None:
    """An override survives only if it is the more urgent of the two decisions, and no clearance."""
    worse = min(kept, gone, key=lambda each: (URGENCY[each.decision], not each.override))
    stands = worse.override != Decision.BELOW
    for each in (kept, gone):
        if each.override and not (stands and each.override == worse.override):
            text = f"The override “{each.get_override_display()}” of {each.tag} lapsed in the merge."
            Event.objects.create(casualty=kept, text=text)
    kept.override, kept.override_reason = (worse.override, worse.override_reason) if stands else ("", "")
    kept.recalled_at = min((each.recalled_at for each in (kept, gone) if each.recalled_at), default=None)
    if signed := next((each for each in (kept, gone) if each.review != Review.PENDING), None):
        kept.review, kept.signed_by_id, kept.signed_at = Review.RETURNED, signed.signed_by_id, signed.signed_at


def _hand_over(scans: QuerySet[Scan], giver: Casualty, owner: Casualty) -> None:
    _note_misfiling(scans, giver, owner.tag)
    # Of two copies of a scan, the one with a clinician's label stays, or else the one with a dose.
    owner.scans.filter(relabelled=False, digest__in=scans.filter(relabelled=True).values("digest")).delete()
    owner.scans.filter(label="", digest__in=scans.values("digest")).delete()
    scans.filter(digest__in=owner.scans.values("digest")).delete()
    scans.update(casualty=owner)


def _note_misfiling(scans: QuerySet[Scan], wrong: Casualty, right_tag: str = "") -> None:
    digests = list(scans.values_list("digest", flat=True))
    Misfiling.objects.filter(incident=wrong.incident_id, tag__in=[wrong.tag, right_tag], digest__in=digests).delete()
    Misfiling.objects.bulk_create(
        Misfiling(incident_id=wrong.incident_id, tag=wrong.tag, digest=digest) for digest in digests
    )


def _holders(scans: QuerySet[Scan]) -> set[int]:
    """Everyone who has one of these scans on file."""
    return set(Scan.objects.filter(digest__in=scans.values("digest")).values_list("casualty", flat=True))


def _reassess_with_twins(changed: list[Casualty], holders: set[int], cause: str) -> None:
    everyone = changed + results.lock(changed[0].incident_id, pk__in=holders - {each.pk for each in changed})
    for casualty in everyone:
        casualty.cautions.pop(Caution.TWIN, None)
    results.reassess(everyone + twins.caution(changed[0].incident_id, everyone), cause)
