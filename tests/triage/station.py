"""An instrument and an incident, driven through the API."""

import csv
import io
from functools import cache
from unittest.mock import patch

from django.core.files.uploadedfile import SimpleUploadedFile

from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, person_files, zip_files
from tests.jobs.running import finish

SPECTROMETER = INSTRUMENTS[0]
TRAININGS = {}


@cache
def teeth(spectrometer=SPECTROMETER):
    return calibration_archive(spectrometer, seed=1, teeth=22, scans=16)


def scans_of(tag, dose_gy, seed=0, scans=16, spectrometer=SPECTROMETER):
    return person_files(spectrometer, tag, dose_gy, seed, scans, first_number=100 * seed + 1)


def as_files(files):
    return [SimpleUploadedFile(name, content) for name, content in files.items()]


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


class Station:
    def __init__(self, client, **incident):
        self.client = client
        self.instrument = self.create("instruments", name="Spectrometer")
        self.incident = self.create("incidents", name="Harbour", **incident)

    def create(self, route, **fields):
        response = self.client.post(f"/api/v1/{route}/", fields, format="json")
        assert response.status_code == 201, response.content
        return response.json()["id"]

    def get(self, route, **filters):
        response = self.client.get(f"/api/v1/{route}", filters)
        assert response.status_code == 200, response.content
        return response.json()

    def patch(self, route, **fields):
        return self.client.patch(f"/api/v1/{route}", fields, format="json")

    def train(self, files, state="succeeded", **fields):
        from apps.triage.services import training

        route = f"/api/v1/instruments/{self.instrument}/calibrations/"
        with patch.object(training, "calibrate", remembered(training.calibrate)):
            return finish(self.client, self.client.post(route, {"files": as_files(files), **fields}), state)

    def calibrate(self, spectrometer=SPECTROMETER, **fields):
        return self.train({"teeth.zip": teeth(spectrometer)}, **fields)["id"]

    def approve(self, model):
        finish(self.client, self.client.post(f"/api/v1/models/{model}/approve/"))
        return model

    def post_files(self, files, **fields):
        fields = {"instrument": self.instrument, "files": as_files(files), **fields}
        return self.client.post(f"/api/v1/incidents/{self.incident}/uploads/", fields)

    def upload_loose(self, files, state="succeeded", **fields):
        accepted = finish(self.client, self.post_files(files, **fields), state)
        return accepted | self.get(f"uploads/{accepted['id']}/")

    def upload(self, files, state="succeeded", **fields):
        return self.upload_loose({"scans.zip": zip_files(files)}, state, **fields)

    def table(self, name):
        response = self.client.get(f"/api/v1/incidents/{self.incident}/{name}.csv")
        return list(csv.DictReader(io.StringIO(response.getvalue().decode())))

    def report(self):
        return {row["casualty"]: row for row in self.table("report")}

    def casualty(self, tag):
        [found] = self.get("casualties/", incident=self.incident, casualty=tag)["results"]
        return found

    def history(self, tag):
        return self.get(f"casualties/{self.casualty(tag)['id']}/results/")["results"]
