"""What the science tests and the accuracy benchmark share."""

import csv
import io
import zipfile
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from apps.triage.science.calibrate import Tooth
from apps.triage.science.decision import assess
from apps.triage.science.dosimeter import MouthConditions
from apps.triage.science.formats import read_spectra
from apps.triage.science.proposing import propose_labels
from apps.triage.science.simulator import Instrument, Person, calibration_sittings, simulate_sitting
from apps.triage.science.vocabulary import Label

CONDITIONS = MouthConditions()


@dataclass
class Case:
    dose_gy: float
    volume_mm3: float | None
    spectra: list
    labels: list

    @classmethod
    def of(cls, sitting):
        return cls(sitting.person.dose_gy, sitting.person.volume_mm3, sitting.spectra, sitting.labels)


def simulated_teeth(instrument, seed, teeth, scans):
    return [
        Tooth(name, sitting.person.dose_gy, sitting.person.volume_mm3, sitting.spectra, sitting.labels)
        for name, sitting in calibration_sittings(instrument, seed, teeth, scans)
    ]


def with_proposed_labels(teeth):
    proposals = propose_labels([replace(tooth, labels=[]) for tooth in teeth])
    return [replace(tooth, labels=[label for label, _ in own]) for tooth, own in zip(teeth, proposals, strict=True)]


def agreement(teeth, others):
    first, second = (np.concatenate([tooth.labels for tooth in side]) for side in (teeth, others))
    return (first == second).mean()


def scans_of(person, scans=22, seed=0, instrument=None, **options):
    person = person if isinstance(person, Person) else Person(person)
    return simulate_sitting(instrument or Instrument(), person, np.random.default_rng(seed), scans, **options).spectra


def valid_features(measured):
    return measured.features[[label == Label.VALID for label in measured.labels]]


def triage(dosimeter, measured, volume_mm3=110.0, threshold_gy=2.0, conditions=CONDITIONS):
    features = valid_features(measured)
    visits = [dosimeter.estimate(features, volume_mm3, conditions)] if len(features) else []
    return assess(visits, threshold_gy, dosimeter.doubts(measured.features))


def column(table: bytes, key, value):
    return {row[key]: row[value] for row in csv.DictReader(io.StringIO(table.decode()))}


def read_cases(content: bytes, doses=None, labels=None):
    """The people of an archive by name. Doses and labels are the archive's own unless given."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    manifest = archive.read("manifest.csv")
    doses = doses or column(manifest, "casualty", "dose_gy")
    labels = labels or column(archive.read("labels.csv"), "file", "label")
    paths = defaultdict(list)
    for path in labels:
        paths[path.split("/")[0]].append(path)

    def read(path):
        return read_spectra(path, archive.read(path), {".dta": archive.read(path.replace(".DSC", ".DTA"))})[0]

    return {
        name: Case(
            float(doses[name]), float(volume), [*map(read, paths[name])], [Label(labels[path]) for path in paths[name]]
        )
        for name, volume in column(manifest, "casualty", "tooth_volume_mm3").items()
    }


def outside_instrument(folder):
    """The calibration teeth and the incident of the instrument from an independent simulator."""
    teeth = read_cases((folder / "calibration.zip").read_bytes())
    people = read_cases(
        (folder / "incident.zip").read_bytes(),
        column((folder / "incident-true-doses.csv").read_bytes(), "casualty", "dose_gy"),
        column((folder / "incident-true-labels.csv").read_bytes(), "file", "label"),
    )
    return [Tooth(name, **vars(case)) for name, case in teeth.items()], list(people.values())
