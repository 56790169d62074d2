"""Removes a patient's casualties from their incidents."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.jobs.models import Job, JobState
from apps.patients.mentions import Mentions
from apps.patients.models import Patient
from apps.patients.upload_records import clear_records
from apps.triage.models import Batch, Casualty, Event, Half, Incident, Misfiling, Result, Scan
from apps.triage.services import results
from apps.triage.services.measuring import hold_inputs_still
from apps.triage.services.patient_data.archives import Subject, cut_out
from apps.triage.services.patient_data.records import former_tags, incident_ids, mesh_upload_ids
from apps.uploads.models import Upload
from apps.uploads.removing import delete_uploads


def jobs(patient: Patient) -> QuerySet[Job]:
    incidents = incident_ids(patient)
    readings = Upload.objects.filter(scanupload__incident__in=incidents).values("job")
    return Job.objects.filter(Q(pk__in=readings) | Q(pk__in=_roster_jobs(incidents)))


def erase(patient: Patient, mentions: Mentions) -> set[int]:
    """An incident that has been closed to the patient's team is not the team's to change, and loses only the link."""
    incidents = Incident.objects.filter(pk__in=incident_ids(patient)).order_by("pk")
    ours = [incident for incident in incidents if patient.team_id in incident.team_ids()]
    # A reader locks its batch before its incident, and so must this.
    unread = Batch.objects.filter(upload__incident__in=ours, plan__isnull=False).select_for_update(of=["self"])
    batches = {incident: list(unread.filter(upload__incident=incident)) for incident in ours}
    hold_inputs_still()
    return {blob_id for incident in ours for blob_id in _erase_from(incident, patient, mentions, batches[incident])}


def _erase_from(incident: Incident, patient: Patient, mentions: Mentions, batches: list[Batch]) -> set[int]:
    own = results.lock(incident.pk, patient=patient)
    others = Casualty.objects.filter(incident=incident).exclude(patient=patient)
    other_tags = set(others.values_list("tag", flat=True))
    tags = {casualty.tag for casualty in own}
    # While an upload is unread, a tag that was once theirs may be its rightful owner's, who has no row yet.
    if not incident.uploads.exclude(job__state=JobState.SUCCEEDED).exists():
        tags |= former_tags(own) - other_tags
    # One word, such as "Unknown", or a name that others bear too, would be cut from other people's records.
    names = [each.name for each in own if len(each.name.split()) > 1 or not each.name.isascii()]
    mentions = mentions.also([*tags, *(name for name in names if not others.filter(name__iexact=name).exists())])
    sources = [bytes(source) for source in Scan.objects.filter(casualty__in=own).values_list("source", flat=True)]
    uploads = list(incident.uploads.all())
    rosters = list(Upload.objects.filter(job__in=_roster_jobs([incident.pk])))

    released = delete_uploads(mesh_upload_ids(own))
    Casualty.objects.filter(pk__in=[casualty.pk for casualty in own]).delete()
    Half.objects.filter(upload__incident=incident, tag__in=tags).delete()
    Half.objects.filter(upload__incident=incident, first_tag__in=tags).update(first_tag="")
    Misfiling.objects.filter(incident=incident, tag__in=tags).delete()
    released |= cut_out(Subject(tags, other_tags, sources, mentions), uploads, rosters, batches)

    incident.uploads.filter(casualty_tag__in=tags).update(casualty_tag="")
    clear_records([upload.pk for upload in (*uploads, *rosters)], mentions)
    mentions.redact(others, "cautions", "reasons", "notes", "override_reason")
    mentions.redact(Result.objects.filter(casualty__incident=incident), "reasons", "cause")
    mentions.redact(Event.objects.filter(casualty__incident=incident), "text")
    # Only the tags, since another person's files may bear the same name.
    Mentions(tags).redact(Scan.objects.filter(casualty__incident=incident), "file")
    Mentions(tags).redact(Half.objects.filter(upload__incident=incident), "file")
    # The board's census is cached under the incident's latest change.
    others.filter(pk__in=others.order_by("-updated_at").values("pk")[:1]).update(updated_at=timezone.now())
    return released


def _roster_jobs(incidents: list[int]) -> QuerySet[Job]:
    return Job.objects.filter(kind__startswith="triage.roster", arguments__incident_id__in=incidents)
