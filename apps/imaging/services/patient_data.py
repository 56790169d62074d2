"""A patient's images and pseudo-CTs, in an export, a merge and an erasure."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.core.errors import InputError
from apps.imaging.models import ImageUpload, PseudoCt, Series
from apps.imaging.services import synthesis
from apps.jobs.models import Job, JobState
from apps.patients.mentions import Mentions
from apps.patients.merging import require_ended
from apps.patients.models import Patient
from apps.patients.packing import Entry, as_json, fields_of, originals
from apps.patients.upload_records import clear_records
from apps.uploads import contents
from apps.uploads.contents import StoredFile
from apps.uploads.removing import Edits, delete_uploads, place_of, rewrite

RESULT_VOLUMES = ("hu", "uncertainty", "aligned_ct")


def export(user: User, patient: Patient) -> Iterator[Entry]:
    own = Series.objects.visible_to(user).filter(patient=patient).order_by("pk")
    for series in own:
        folder = f"images/series-{series.pk}"
        yield as_json(f"{folder}/series.json", fields_of(series))
        yield f"{folder}/volume.nii.gz", [synthesis.nifti(series.volume, simulated=series.simulated)]
    for pseudo_ct in PseudoCt.objects.filter(series__in=own).order_by("pk"):
        folder, unfit = f"images/pseudo-ct-{pseudo_ct.pk}", pseudo_ct.not_for_planning
        yield as_json(f"{folder}/pseudo-ct.json", fields_of(pseudo_ct) | {"not_for_planning": unfit})
        for name in RESULT_VOLUMES:
            if blob := getattr(pseudo_ct, name):
                volume = synthesis.nifti(blob, simulated=pseudo_ct.simulated, not_for_planning=bool(unfit))
                yield f"{folder}/{name}{'-not-for-planning' * bool(unfit)}.nii.gz", [volume]
    for upload in ImageUpload.objects.filter(pk__in=own.values("upload")):
        filed = list(own.filter(upload=upload))
        for files in contents.list_files(upload)[0]:
            theirs = (file for file in files if _is_among(file, _identity(file), filed))
            yield from originals(f"images/upload-{upload.pk}", theirs)


def move(gone: Patient, kept: Patient) -> None:
    require_ended(Job.objects.filter(pk__in=_filed_uploads(gone).values("job")))
    for model in (Series, ImageUpload):
        model.objects.filter(patient=gone).update(patient=kept)


def jobs(patient: Patient) -> QuerySet[Job]:
    readings = Job.objects.filter(pk__in=_likely_uploads(patient).values("job"))
    return readings | _synthesis_jobs(patient)


def erase(patient: Patient, mentions: Mentions) -> set[int]:
    own = Series.objects.filter(patient=patient)
    # After a merge, some of their images bear the key and name of the record that went.
    headers = [header for header in own.values_list("header", flat=True) if "patient_id" in header]
    keys = {(patient.identifier, patient.issuer), *((each["patient_id"], each.get("issuer", "")) for each in headers)}
    mentions = mentions.also(each.get(name, "") for each in headers for name in ("patient_id", "patient_name"))
    pseudo_cts = PseudoCt.objects.filter(series__patient=patient)
    released = set(own.values_list("volume", flat=True))
    released |= {blob_id for row in pseudo_cts.values_list(*RESULT_VOLUMES) for blob_id in row if blob_id}
    job_ids = list(_synthesis_jobs(patient).values_list("pk", flat=True))

    uploads, emptied = list(_likely_uploads(patient)), []
    for upload in uploads:
        if upload.patient_id != patient.pk:
            cut = _cut_out(upload, patient, keys, mentions)
            released |= cut
            if not cut or upload.archives.exists():
                continue
        emptied.append(upload.pk)
    clear_records([upload.pk for upload in uploads], mentions)
    mentions.redact(ImageUpload.objects.filter(team=patient.team_id), "conflict")
    own.delete()
    released |= delete_uploads(emptied)
    Job.objects.filter(Q(pk__in=job_ids) | Q(kind="imaging.read", arguments__upload_id__in=emptied)).delete()
    return released


def _cut_out(upload: ImageUpload, patient: Patient, keys: set[tuple[str, str]], mentions: Mentions) -> set[int]:
    """Rewrites the upload's archives without the patient, and returns the blobs that it no longer holds."""
    own, others = list(upload.series.filter(patient=patient)), list(upload.series.exclude(patient=patient))

    def is_theirs(file: StoredFile) -> bool:
        identity = _identity(file)
        if _is_among(file, identity, others):
            return False
        if not (identifier := identity.get("PatientID")):
            return _is_among(file, identity, own) or (upload.patient is None and mentions.found_in(file.path))
        if upload.patient and upload.patient.identifier == identifier:
            return False
        issuer = identity["IssuerOfPatientID"]
        return any(identifier == known and (issuer == by or not (issuer and by)) for known, by in keys)

    released = set()
    for files in contents.list_files(upload)[0]:
        if theirs := [file for file in files if is_theirs(file)]:
            theirs += [file for file in files if file.path.upper().endswith("DICOMDIR")]
            root, edits = mentions.redacted(files[0].root), Edits(removed=set(map(place_of, theirs)))
            rewrite([upload.pk], [file._replace(root=root) for file in files], edits)
            upload.rejected.filter(file__in=[file.path for file in theirs]).delete()
            released.add(files[0].blob_id)
    return released


def _identity(file: StoredFile) -> dict[str, str]:
    """Whose a DICOM file is, and of which series; empty for any other file."""
    # Imported here so that pages do not load the image libraries.
    import pydicom

    from apps.imaging.science.formats.dicom_header import text
    from apps.imaging.science.formats.dicom_instances import is_dicom
    from apps.imaging.science.formats.results import parsing

    with suppress(InputError):
        if is_dicom(content := contents.read(file)):
            with parsing("DICOM"):
                dataset = pydicom.dcmread(io.BytesIO(content), force=True, stop_before_pixels=True)
                return {key: text(dataset, key) for key in ("PatientID", "IssuerOfPatientID", "SeriesInstanceUID")}
    return {}


def _is_among(file: StoredFile, identity: dict[str, str], series: Iterable[Series]) -> bool:
    if not identity:
        return any(file.path == each.file for each in series)
    marks = identity["SeriesInstanceUID"], identity["PatientID"]
    return any(marks == (each.header.get("series_uid"), each.header.get("patient_id", "")) for each in series)


def _filed_uploads(patient: Patient) -> QuerySet[ImageUpload]:
    with_series = Series.objects.filter(patient=patient).values("upload")
    return ImageUpload.objects.filter(Q(patient=patient) | Q(pk__in=with_series))


def _likely_uploads(patient: Patient) -> QuerySet[ImageUpload]:
    """Also those with files that are filed under nobody, since some of them may be the patient's."""
    unfiled = Q(rejected__isnull=False) | Q(series__isnull=True) | ~Q(job__state=JobState.SUCCEEDED)
    open_ended = ImageUpload.objects.filter(unfiled, team=patient.team_id).values("pk")
    return _filed_uploads(patient) | ImageUpload.objects.filter(pk__in=open_ended)


def _synthesis_jobs(patient: Patient) -> QuerySet[Job]:
    pseudo_cts = list(PseudoCt.objects.filter(series__patient=patient).values_list("pk", flat=True))
    return Job.objects.filter(team=patient.team_id, arguments__pseudo_ct_id__in=pseudo_cts)
