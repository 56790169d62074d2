"""Trains a calibration from its uploaded teeth."""

from typing import cast

from django.utils import timezone

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.learning import services as learning
from apps.triage.models import Calibration
from apps.triage.science.calibrate import Tooth, calibrate
from apps.triage.science.manifest import read_labels
from apps.triage.science.proposing import propose_labels
from apps.triage.science.vocabulary import Label
from apps.triage.services.delivery import ByFile, Delivery, unpack
from apps.triage.services.labelling import Origin, keep_proposals, labels_of
from apps.triage.services.teeth import read_tooth, recording_rejections
from apps.uploads import contents
from apps.uploads.models import Upload


def train(calibration: Calibration, progress: Progress) -> str:
    upload = cast(Upload, calibration.upload)
    delivery = unpack(upload)
    with recording_rejections(upload, delivery):
        teeth, origins = _teeth(delivery, calibration)

    if not delivery.label_files:
        if not calibration.proposed_labels:
            progress(0.0, "Proposing labels")
            keep_proposals(calibration, origins, propose_labels(teeth))
        for tooth, labels in zip(teeth, labels_of(calibration, origins), strict=True):
            tooth.labels = labels

    calibrated = calibrate(teeth, seed=calibration.seed, progress=progress)
    moments = [spectrum.measured_at for tooth in teeth for spectrum in tooth.spectra if spectrum.measured_at]
    calibration.measured_at = min([upload.created_at, *map(timezone.make_aware, moments)])
    calibration.save(update_fields=["measured_at"])
    learning.complete(calibration, calibrated.arrays, calibrated.report)
    scans = sum(len(tooth.spectra) for tooth in teeth)
    labelled = "" if delivery.label_files else ", with model-proposed labels"
    return f"Trained on {scans:,} scans of {len(teeth)} teeth{labelled}. It awaits a physicist's approval."


def _teeth(delivery: Delivery, calibration: Calibration) -> tuple[list[Tooth], list[list[Origin]]]:
    """The teeth, and where each of their scans came from. Without labels.csv they have no labels yet."""
    if not any(person.dose_gy is not None for person in delivery.people.values()):
        raise delivery.refusal("A calibration needs manifest.csv, with the columns casualty and dose_gy.")
    labels = _given_labels(delivery)
    teeth, origins = [], []
    ambiguity = None
    for name, recordings in delivery.recordings.items():
        person = delivery.people.get(name)
        if person is None or person.dose_gy is None:
            delivery.rejected += [(each.main.path, f"The manifest gives no dose for {name}.") for each in recordings]
            continue
        tooth, own = Tooth(name, person.dose_gy, person.tooth_volume_mm3, [], []), []
        read, unsettled = read_tooth(delivery, recordings, calibration.settings)
        ambiguity = unsettled or ambiguity
        for recording, spectra in read:
            if label := labels.find(recording.files()):
                tooth.labels += [Label(label)] * len(spectra)
            elif delivery.label_files:
                delivery.rejected.append((recording.main.path, "labels.csv does not list it."))
                continue
            tooth.spectra += spectra
            source = recording.source().hex()
            own += [Origin(name, person.dose_gy, recording.main.path, trace, source) for trace in range(len(spectra))]
        if tooth.spectra:
            teeth.append(tooth)
            origins.append(own)
    if not teeth:
        raise ambiguity or delivery.refusal("No scan could be used.")
    return teeth, origins


def _given_labels(delivery: Delivery) -> ByFile[str]:
    labels = ByFile[str]()
    for file in delivery.label_files:
        for path in labels.add(file, read_labels(file.path, contents.read(file))):
            raise InputError(f"{file.path}: another row or labels file gives {path} another label. Keep one.")
    return labels
