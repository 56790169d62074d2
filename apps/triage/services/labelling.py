"""The model-proposed labels of a calibration that came without any, and a physicist's corrections of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.learning import services as learning
from apps.learning.services import TRAINERS
from apps.triage.models import Calibration
from apps.triage.science.spectrum import Spectrum
from apps.triage.science.vocabulary import Label
from apps.triage.services.recordings import Recording
from apps.uploads.contents import Fetched

Proposal = dict[str, Any]
"""An `Origin`, with `key`, `proposed`, `confidence`, the `label` that is trained on, and `corrected_by`."""

INHERITED = ("team_id", "instrument_id", "name", "method", "simulated", "upload", "seed", "settings")


class Origin(NamedTuple):
    tooth: str
    dose_gy: float
    file: str
    trace: int
    source: str


def keep_proposals(
    calibration: Calibration, origins: Sequence[list[Origin]], proposals: Sequence[list[tuple[Label, float]]]
) -> None:
    kept: dict[str, Proposal] = {}
    for own, proposed in zip(origins, proposals, strict=True):
        for origin, (label, confidence) in zip(own, proposed, strict=True):
            # A 2D file holds several scans, and two archives may use one name.
            key = f"{origin.file}#{len(kept)}" if origin.file in kept else origin.file
            verdict = {"proposed": label.value, "confidence": round(confidence, 4), "label": label.value}
            kept[key] = {"key": key, **origin._asdict(), **verdict, "corrected_by": ""}
    calibration.proposed_labels = kept
    calibration.save(update_fields=["proposed_labels"])


def labels_of(calibration: Calibration, origins: Sequence[list[Origin]]) -> list[list[Label]]:
    labels = {(each["source"], each["trace"]): Label(each["label"]) for each in calibration.proposed_labels.values()}
    try:
        return [[labels[origin.source, origin.trace] for origin in own] for own in origins]
    except KeyError:
        raise InputError("This upload now yields scans that had no label proposed. Upload it again.") from None


def least_confident_first(calibration: Calibration) -> list[Proposal]:
    return sorted(calibration.proposed_labels.values(), key=lambda each: (each["confidence"], each["key"]))


def corrected_count(calibration: Calibration) -> int:
    return sum(bool(each["corrected_by"]) for each in calibration.proposed_labels.values())


def spectra_behind(calibration: Calibration, proposals: Sequence[Proposal]) -> list[Spectrum]:
    recordings = {each["source"]: Recording.at(each["file"], bytes.fromhex(each["source"])) for each in proposals}
    fetched = Fetched(file for recording in recordings.values() for file in recording.files())
    traces = {source: recording.spectra(fetched, **calibration.settings) for source, recording in recordings.items()}
    return [traces[each["source"]][each["trace"]] for each in proposals]


@transaction.atomic
def correct(user: User, calibration: Calibration, corrections: Mapping[str, str]) -> Calibration:
    """Starts the next version, from the same upload with these labels changed. This version stays as it is."""
    user.require(TRAINERS, calibration.team_id)
    labels = dict(calibration.proposed_labels)
    if not labels:
        raise Conflict(f"{calibration} has no model-proposed labels to correct.")
    for key, label in corrections.items():
        if key not in labels:
            raise InputError(f"This calibration has no scan “{key}”.", needs=["corrections"])
        if label != labels[key]["label"]:
            corrected_by = "" if label == labels[key]["proposed"] else str(user)
            labels[key] = labels[key] | {"label": label, "corrected_by": corrected_by}
    if labels == calibration.proposed_labels:
        raise InputError("No label differs from this version's.", needs=["corrections"])
    inherited = {name: getattr(calibration, name) for name in INHERITED}
    successor = Calibration(created_by=user, proposed_labels=labels, **inherited)
    learning.start_training(successor, "triage.calibrate")
    audit.record(user, "relabelled", successor, successor.team_id, base=calibration.pk, scans=len(corrections))
    return successor
