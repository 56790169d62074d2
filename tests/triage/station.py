"""An instrument and an incident, driven through the API."""

import io
import zipfile
from functools import cache
from unittest.mock import patch

from apps.core.zipping import zip_files
from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, person_files
from tests.driver import Driver
from tests.jobs.running import finish

SPECTROMETER = INSTRUMENTS[0]
TRAININGS = {}


@cache
def teeth(spectrometer=SPECTROMETER):
    return calibration_archive(spectrometer, seed=1, teeth=22, scans=16)


def without(name, zipped):
    with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
        return zip_files({path: archive.read(path) for path in archive.namelist() if path != name})


def scans_of(tag, dose_gy, seed=0, scans=16, spectrometer=SPECTROMETER):
    return person_files(spectrometer, tag, dose_gy, seed, scans, first_number=100 * seed + 1)


def remembered(calibrate):
    """The same teeth train the same calibration, so one real training serves every test that uploads them."""

    def train(teeth, **options):
        key = (
            options["seed"],
            *((tooth.dose_gy, tooth.spectra[0].intensity.tobytes(), *tooth.labels) for tooth in teeth),
        )
        if key not in TRAININGS:
            TRAININGS[key] = calibrate(teeth, **options)
        return TRAININGS[key]

    return train


class Station(Driver):
    def __init__(self, client, **incident):
        super().__init__(client)
        self.instrument = self.create("instruments", name="Spectrometer")
        self.incident = self.create("incidents", name="Harbour", **incident)

    def train(self, files, state="succeeded", **fields):
        from apps.triage.services import training

        with patch.object(training, "calibrate", remembered(training.calibrate)):
            return self.run(f"instruments/{self.instrument}/calibrations/", files, state, **fields)

    def calibrate(self, spectrometer=SPECTROMETER, **fields):
        return self.train({"teeth.zip": teeth(spectrometer)}, **fields)["id"]

    def approve(self, model):
        self.run(f"models/{model}/approve/")
        return model

    def post_files(self, files, **fields):
        return self.post(f"incidents/{self.incident}/uploads/", files, **{"instrument": self.instrument, **fields})

    def upload_loose(self, files, state="succeeded", **fields):
        accepted = finish(self.client, self.post_files(files, **fields), state)
        return accepted | self.get(f"uploads/{accepted['id']}/")

    def upload(self, files, state="succeeded", **fields):
        return self.upload_loose({"scans.zip": zip_files(files)}, state, **fields)

    def table(self, name):
        return self.rows(f"incidents/{self.incident}/{name}.csv")

    def report(self):
        return {row["casualty"]: row for row in self.table("report")}

    def casualty(self, tag):
        [found] = self.get("casualties/", incident=self.incident, casualty=tag)["results"]
        return found

    def history(self, tag):
        return self.get(f"casualties/{self.casualty(tag)['id']}/results/")["results"]
