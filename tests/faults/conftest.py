import csv
import io
from functools import cache

import httpx
import pytest

from apps.triage.science.simulator import incident_archive
from radweb.demo.client import ApiError, Client
from tests.services import wait_until
from tests.triage.station import SPECTROMETER, teeth

PEOPLE = 300
COMPARED = ("casualty", "decision", "reasons", "dose_gy", "dose_low_gy", "dose_high_gy", "scans_valid", "scans_total")


@cache
def archive():
    return {"incident.zip": incident_archive(SPECTROMETER, seed=5, people=PEOPLE, scans=20)[0]}


class Site:
    """A calibrated instrument on a running radweb, and the report of an undisturbed upload."""

    def __init__(self, radweb):
        self.radweb, self.token = radweb, radweb.command("token", "admin")
        self.api = self.new_client()
        self.instrument = self.api.post("instruments/", name="Faults")["id"]
        model = self.api.finish(self.api.upload(f"instruments/{self.instrument}/calibrations/", {"teeth.zip": teeth()}))
        self.api.finish(self.api.post(f"models/{model}/approve/"))
        incident = self.new_incident()
        self.api.finish(self.send(incident))
        self.undisturbed = self.report(incident)

    def new_client(self):
        return Client(self.radweb.url, self.token)

    def new_incident(self):
        return self.api.post("incidents/", name="Faults")["id"]

    def send(self, incident, files=None):
        return self.new_client().upload(
            f"incidents/{incident}/uploads/", files or archive(), instrument=self.instrument
        )

    def report(self, incident):
        rows = csv.DictReader(io.StringIO(self.api.request("GET", f"incidents/{incident}/report.csv").text))
        return sorted(tuple(row[column] for column in COMPARED) for row in rows)

    def outlast(self, action):
        """Repeats an action until the server, which may be starting again, lets it succeed."""

        def attempt():
            try:
                return action() or True
            except (httpx.TransportError, ApiError) as error:
                if "answered 5" not in str(error) and isinstance(error, ApiError):
                    raise
                return None

        return wait_until(attempt, seconds=180)


@pytest.fixture(scope="session")
def site_on():
    return Site


@pytest.fixture(scope="session")
def bulk_archive():
    return archive()
