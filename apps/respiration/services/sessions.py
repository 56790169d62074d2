"""Sessions from files and videos."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import Role, User
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress
from apps.jobs.services import enqueue
from apps.patients.models import Patient
from apps.respiration.models import Session, Source
from apps.respiration.science import formats
from apps.respiration.services import traces
from apps.uploads import contents
from apps.uploads import services as uploads
from apps.uploads.contents import StoredFile
from apps.uploads.models import Upload

RECORDERS = (Role.OPERATOR, Role.PHYSICIST)


@transaction.atomic
def import_session(
    user: User,
    patient: Patient,
    files: Sequence[Any],
    paths: Sequence[str] = (),
    *,
    name: str = "",
    simulated: bool = False,
    **options: Any,
) -> Session:
    user.require(RECORDERS, patient.team_id)
    if len(files) != 1:
        raise InputError("A session comes from one file. Send each by itself.", needs=["files"])
    provenance = {"team_id": patient.team_id, "created_by": user, "simulated": simulated or patient.simulated}
    upload = Upload(**provenance)
    uploads.store(upload, files, paths)
    session = Session.objects.create(
        patient=patient, name=name or files[0].name, source=Source.FILE, upload=upload, options=options, **provenance
    )
    audit.record(user, "created", session, session.team_id)
    return _queue_reading(user, session)


@transaction.atomic
def read_again(user: User, session: Session, **options: Any) -> Session:
    """Answers what the file left open, or corrects an answer."""
    user.require(RECORDERS, session.team_id)
    session = Session.objects.select_for_update().get(pk=session.pk)
    if session.job is None or session.job.is_unfinished:
        raise Conflict("Only a session from a file can be read again, and only once its last reading has ended.")
    if is_in_use(session):
        raise Conflict("Forecasts or models rest on this session. Upload its file again as a new one.")
    session.segments.all().delete()
    session.options, session.axis_count, session.summary, session.notes = session.options | options, None, {}, []
    audit.record(user, "changed", session, session.team_id, fields=sorted(options))
    return _queue_reading(user, session)


def is_in_use(session: Session) -> bool:
    as_surrogate = Session.objects.filter(comparisons__surrogate=session)
    return session.comparisons.exists() or session.forecast_models.exists() or as_surrogate.exists()


def _queue_reading(user: User, session: Session) -> Session:
    title, page = f"Read breathing session {session.pk}", session.get_absolute_url()
    session.job = enqueue(user, session.team_id, "respiration.read", title=title, page=page, session_id=session.pk)
    session.save()
    Upload.objects.filter(pk=cast(int, session.upload_id)).update(job=session.job)
    return session


def read(session: Session, progress: Progress) -> str:
    if session.axis_count:
        return "Already read."
    upload = cast(Upload, session.upload)
    upload.rejected.all().delete()
    try:
        file = contents.only_file(upload)
        reading = _reading(file, session.options, progress)
    except InputError as error:
        uploads.reject(upload, [(session.name, str(error))])
        raise
    session.source = Source.VIDEO if formats.is_video(file.path) else Source.FILE
    session.notes, session.lead_s = reading.notes, reading.lead_s
    with transaction.atomic():
        traces.append(session, reading.trace)
        traces.describe(session, reading.trace)
    return f"{len(reading.trace):,} samples over {reading.trace.time_s[-1]:,.0f} s."


def _reading(file: StoredFile, options: dict[str, Any], progress: Progress) -> formats.Reading:
    if not formats.is_video(file.path):
        given = {name: options.get(name) for name in ("unit", "axes", "rate_hz")}
        return formats.read_trace(file.path, contents.read(file), **given)
    # Imported here so that the web process does not load OpenCV.
    from apps.respiration.science.video import track_video

    given = {name: options.get(name) for name in ("mm_per_pixel", "rate_hz")}
    return track_video(file.path, contents.read(file), progress=progress, **given)


def preview(session: Session) -> list[tuple[str, np.ndarray]]:
    try:
        file = contents.only_file(cast(Upload, session.upload))
        return [] if formats.is_video(file.path) else formats.preview(file.path, contents.read(file))
    except InputError:
        return []
