"""Sets a casualty's tooth volume from a 3D scan or from callipers."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from apps.accounts.models import User
from apps.core.errors import InputError
from apps.triage.models import Casualty, Event, Instrument
from apps.triage.science.tooth_shape import MAX_MESH_BYTES, volume_from_callipers, volume_from_mesh
from apps.triage.services import incidents
from apps.uploads import services as uploads
from apps.uploads.models import Upload


@transaction.atomic
def set_from_mesh(
    user: User, casualty: Casualty, files: Sequence[Any], paths: Sequence[str] = (), **aperture: Any
) -> Casualty:
    incident = casualty.incident
    user.require(incidents.REGISTRARS, *incident.team_ids())
    if len(files) != 1:
        raise InputError("Send one file, which holds one tooth.", needs=["files"])
    [file] = files
    depth_mm = _aperture_depth_mm(casualty, **aperture)
    volume_mm3 = volume_from_mesh(file.name, file.read(MAX_MESH_BYTES + 1), depth_mm)

    upload = Upload(**incidents.provenance(user, incident, incidents.REGISTRARS))
    file.seek(0)
    uploads.store(upload, files, paths)
    return _set(user, casualty, volume_mm3, depth_mm, f"the 3D scan {file.name} (upload {upload.pk})")


@transaction.atomic
def set_from_callipers(
    user: User, casualty: Casualty, width_mm: float, thickness_mm: float, height_mm: float, **aperture: Any
) -> Casualty:
    user.require(incidents.REGISTRARS, *casualty.incident.team_ids())
    depth_mm = _aperture_depth_mm(casualty, **aperture)
    volume_mm3 = volume_from_callipers(width_mm, thickness_mm, height_mm, depth_mm)
    source = f"callipers ({width_mm:g} mm wide, {thickness_mm:g} mm thick, {height_mm:g} mm high)"
    return _set(user, casualty, volume_mm3, depth_mm, source)


def _aperture_depth_mm(
    casualty: Casualty, aperture_depth_mm: float | None = None, instrument: Instrument | None = None
) -> float:
    """As given; else the named instrument's; else that of the instruments which scanned the person."""
    if aperture_depth_mm is not None:
        return aperture_depth_mm
    scanned_by = Instrument.objects.filter(pk__in=casualty.scans.values("upload__instrument"))
    depths = [each.aperture_depth_mm for each in ([instrument] if instrument else scanned_by)]
    if not depths:
        reason = "No instrument has scanned this person yet"
    elif len(set(depths)) > 1:
        reason = "The instruments that scanned this person do not share one aperture depth"
    elif depths[0] is None:
        reason = "No physicist has set the instrument's aperture depth"
    else:
        return depths[0]
    raise InputError(f"{reason}, so give the depth.", needs=["aperture_depth_mm"])


def _set(user: User, casualty: Casualty, volume_mm3: float, depth_mm: float, source: str) -> Casualty:
    casualty = incidents.change_casualty(user, casualty, tooth_volume_mm3=round(volume_mm3, 1))
    text = f"Volume of {volume_mm3:.1f} mm³ from {source}, at an aperture depth of {depth_mm:g} mm"
    Event.objects.create(casualty=casualty, user=user, text=text)
    return casualty
