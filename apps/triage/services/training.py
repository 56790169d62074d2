"""Trains a calibration from its uploaded teeth."""

from typing import cast

from django.utils import timezone

from apps.core.errors import InputError
from apps.jobs.kinds import Progress
from apps.learning import services as learning
from apps.triage.models import Calibration
from apps.triage.science.calibrate import Tooth, calibrate
from apps.triage.science.manifest import read_labels
from apps.triage.science.vocabulary import Label
from apps.triage.services.delivery import ByFile, Delivery, unpack
from apps.uploads import contents
from apps.uploads.models import Upload
from apps.uploads.services import reject


def train(calibration: Calibration, progress: Progress) -> str:
    upload = cast(Upload, calibration.upload)
    delivery = unpack(upload)
    try:
        teeth = _teeth(delivery, calibration)
    finally:
        upload.rejected.all().delete()
        reject(upload, delivery.rejected)

    calibrated = calibrate(teeth, seed=calibration.seed, progress=progress)
    moments = [spectrum.measured_at for tooth in teeth for spectrum in tooth.spectra if spectrum.measured_at]
    calibration.measured_at = min([upload.created_at, *map(timezone.make_aware, moments)])
    calibration.save(update_fields=["measured_at"])
    learning.complete(calibration, calibrated.arrays, calibrated.report)
    scans = sum(len(tooth.spectra) for tooth in teeth)
    return f"Trained on {scans:,} scans of {len(teeth)} teeth. It awaits a physicist's approval."


def _teeth(delivery: Delivery, calibration: Calibration) -> list[Tooth]:
    if not any(person.dose_gy is not None for person in delivery.people.values()):
        raise delivery.refusal("A calibration needs manifest.csv, with the columns casualty and dose_gy.")
    labels = _labels(delivery)
    teeth = []
    ambiguity = None
    for name, recordings in delivery.recordings.items():
        person = delivery.people.get(name)
        if person is None or person.dose_gy is None:
            delivery.rejected += [(each.main.path, f"The manifest gives no dose for {name}.") for each in recordings]
            continue
        tooth = Tooth(name, person.dose_gy, person.tooth_volume_mm3, [], [])
        fetched = contents.Fetched(file for recording in recordings for file in recording.files())
        for recording in recordings:
            try:
                label = _label_of(recording.files(), labels)
                spectra = recording.spectra(fetched, **calibration.settings)
            except InputError as error:
                delivery.rejected.append((recording.main.path, str(error)))
                ambiguity = error if error.needs else ambiguity
            else:
                tooth.spectra += spectra
                tooth.labels += [label] * len(spectra)
        if tooth.spectra:
            teeth.append(tooth)
    if not teeth:
        raise ambiguity or delivery.refusal("No scan could be used.")
    return teeth


def _labels(delivery: Delivery) -> ByFile[str]:
    if not delivery.label_files:
        raise InputError("A calibration needs labels.csv, with the columns file and label.")
    labels = ByFile[str]()
    for file in delivery.label_files:
        labels.add(file, read_labels(file.path, contents.read(file)))
    return labels


def _label_of(files: list[contents.StoredFile], labels: ByFile[str]) -> Label:
    if label := labels.find(files):
        return Label(label)
    raise InputError("labels.csv does not list it.")
