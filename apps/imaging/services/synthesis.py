"""Making, checking and exporting pseudo-CTs."""

from collections.abc import Iterator
from importlib.metadata import version

import numpy as np
from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Role, User
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress
from apps.imaging.models import PseudoCt, PseudoCtModel, Series
from apps.imaging.science.refusals import require_measured
from apps.imaging.science.vocabulary import Method
from apps.imaging.science.volume import Pair, Volume
from apps.imaging.services import volumes
from apps.imaging.services.identity import with_identity
from apps.imaging.services.importing import IMPORTERS
from apps.jobs.services import enqueue
from apps.learning.models import ModelState
from apps.learning.services import arrays_of
from apps.uploads.models import Blob

SIGNERS = (Role.PHYSICIST,)


@transaction.atomic
def start(user: User, series: Series, model: PseudoCtModel, series_t2: Series | None = None) -> PseudoCt:
    user.require(IMPORTERS, series.team_id)
    if model.team_id != series.team_id:
        raise InputError("The model belongs to another team than the images. Export it, and import it here.", ["model"])
    if not model.is_trained or model.state == ModelState.RETIRED:
        raise Conflict(f"{model} is not trained, or has been retired.")
    if model.simulated and not series.simulated:
        raise Conflict(f"{model} has been validated only on simulated heads. Validate it on real pairs first.")
    for field, each in (("series", series), ("series_t2", series_t2)):
        if each and (each.modality != "MR" or each.patient_id != series.patient_id):
            raise InputError("A pseudo-CT is made from MR series of one patient.", [field])
    if model.uses_t2 and series_t2 in (None, series):
        raise InputError(f"{model} needs a T2 series as well.", ["series_t2"])
    pseudo_ct = PseudoCt.objects.create(
        team_id=series.team_id,
        series=series,
        series_t2=series_t2 if model.uses_t2 else None,
        model=model,
        simulated=series.simulated,
    )
    audit.record(user, "created", pseudo_ct, series.team_id)
    return _queue(user, pseudo_ct, "imaging.synthesise", f"Make pseudo-CT {pseudo_ct.pk}")


def _queue(user: User, pseudo_ct: PseudoCt, kind: str, title: str, **arguments: int) -> PseudoCt:
    page = pseudo_ct.get_absolute_url()
    pseudo_ct.job = enqueue(
        user, pseudo_ct.team_id, kind, title=title, page=page, pseudo_ct_id=pseudo_ct.pk, **arguments
    )
    pseudo_ct.save(update_fields=["job"])
    return pseudo_ct


def synthesise(pseudo_ct: PseudoCt, progress: Progress) -> str:
    # Imported here so that the web process does not load torch.
    from apps.imaging.science import pipeline

    if pseudo_ct.hu_id:
        return "Already made."
    t1, t2, model = pseudo_ct.series, pseudo_ct.series_t2, pseudo_ct.model
    inputs = volumes.load(t1.volume), volumes.load(t2.volume) if t2 else None
    made = pipeline.synthesise(Method(model.method), arrays_of(model), *inputs, t1.header, progress)
    flags = made.doubts + _other_doubts(inputs[0], t2)
    flags += [series.upload.doubt for series in (t1, t2) if series and series.upload.doubt]
    with transaction.atomic():
        pseudo_ct.hu = volumes.store(made.hu, rounded=True)
        pseudo_ct.uncertainty = volumes.store(made.uncertainty, rounded=True) if made.uncertainty else None
        pseudo_ct.flags, pseudo_ct.software_version = flags, version("radweb")
        pseudo_ct.save(update_fields=["hu", "uncertainty", "flags", "software_version"])
    return "Made, but its input is doubtful." if flags else "Made."


def _other_doubts(t1: Volume, t2: Series | None) -> list[str]:
    doubts = []
    flat_axes = t1.index_to_lps[:3, :3][:, np.array(t1.voxels.shape) == 1]
    if (np.abs(flat_axes).argmax(axis=0) != 2).any():
        doubts.append("The MR is a single slice that is not axial, so an axial CT series of it holds only a line.")
    if t2 and t2.header.get("distortion_corrected") is False:
        doubts.append("The T2 is marked as not distortion-corrected.")
    if t2 and t2.weighting == "T1":
        doubts.append("The series given as the T2 is T1-weighted.")
    return doubts


def computed(pseudo_ct: PseudoCt) -> Blob:
    if pseudo_ct.hu is None:
        raise Conflict(f"{pseudo_ct} has not been computed yet.")
    return pseudo_ct.hu


@transaction.atomic
def start_comparison(user: User, pseudo_ct: PseudoCt, series_ct: Series) -> PseudoCt:
    user.require(IMPORTERS, pseudo_ct.team_id)
    computed(pseudo_ct)
    if series_ct.modality != "CT" or series_ct.patient_id != pseudo_ct.series.patient_id:
        raise InputError("Choose a CT of the same patient.", ["series_ct"])
    require_measured(series_ct.header, str(series_ct))
    return _queue(user, pseudo_ct, "imaging.compare", f"Compare pseudo-CT {pseudo_ct.pk} with a CT", ct_id=series_ct.pk)


def compare(pseudo_ct: PseudoCt, ct: Series) -> str:
    from apps.imaging.science.comparison import Truth
    from apps.imaging.science.preparation import prepare

    hu, t1 = volumes.load(computed(pseudo_ct)), volumes.load(pseudo_ct.series.volume)
    truth = Truth.of(Pair(str(ct.patient_id), t1, volumes.load(ct.volume)))
    pseudo_ct.metrics = {"rows": {"model": truth.score(hu.voxels), "water": truth.score_water(prepare(t1))}}
    with transaction.atomic():
        pseudo_ct.series_ct, pseudo_ct.aligned_ct = ct, volumes.store(truth.ct, rounded=True)
        pseudo_ct.save(update_fields=["series_ct", "aligned_ct", "metrics"])
    return "Compared."


@transaction.atomic
def sign(user: User, pseudo_ct: PseudoCt, reason: str) -> PseudoCt:
    user.require(SIGNERS, pseudo_ct.team_id)
    computed(pseudo_ct)
    signature = {"signed_by": user, "signed_at": timezone.now(), "signed_reason": reason}
    if PseudoCt.objects.filter(pk=pseudo_ct.pk, signed_at=None).update(**signature):
        audit.record(user, "signed", pseudo_ct, pseudo_ct.team_id)
    return PseudoCt.objects.get(pk=pseudo_ct.pk)


def nifti(blob: Blob, *, simulated: bool, not_for_planning: bool = False) -> bytes:
    from apps.imaging.science.export import nifti_bytes

    marks = ["radweb", "simulated" * simulated, "not for planning" * not_for_planning]
    return nifti_bytes(volumes.load_narrow(blob), ", ".join(filter(None, marks)))


def require_fit_for_planning(pseudo_ct: PseudoCt) -> None:
    if reason := pseudo_ct.not_for_planning:
        raise Conflict(f"{pseudo_ct} is not for planning. {reason} {' '.join(pseudo_ct.flags)}".strip())


def dicom_files(pseudo_ct: PseudoCt) -> Iterator[tuple[str, bytes]]:
    from apps.imaging.science.export import dicom_series

    require_fit_for_planning(pseudo_ct)
    hu, mr = computed(pseudo_ct), pseudo_ct.series
    return dicom_series(
        volumes.load(hu),
        with_identity(mr.header, mr.patient),
        uid_seed=f"{hu.sha256} {pseudo_ct.created_at.isoformat()}",
        description=f"Synthetic CT {pseudo_ct.pk}",
        created=timezone.localtime(pseudo_ct.created_at),
        simulated=pseudo_ct.simulated,
    )


def layers(pseudo_ct: PseudoCt) -> dict[str, int]:
    """The blobs that the viewer shows, by name."""
    optional = {"uncertainty": pseudo_ct.uncertainty_id, "ct": pseudo_ct.aligned_ct_id}
    present = {name: blob_id for name, blob_id in optional.items() if blob_id}
    return {"mr": pseudo_ct.series.volume_id, "pseudo": computed(pseudo_ct).pk, **present}
