"""A patient and their breathing sessions, driven through the API."""

from apps.respiration.science.simulator import simulate
from radweb.demo.respiration import as_csv
from tests.driver import Driver


def breathing(seed=1, seconds=60, rate_hz=10, axes=3):
    return as_csv(simulate(seed=seed, seconds=seconds, rate_hz=rate_hz, axes=axes))


class Clinic(Driver):
    def __init__(self, client):
        super().__init__(client)
        self.patient = self.new_patient("P1")

    def new_patient(self, identifier):
        return self.create("patients", identifier=identifier, family_name="Test", given_name=identifier)

    def upload(self, content, state="succeeded", **fields):
        return self.run("respiratory-sessions/", {"trace.csv": content}, state, **{"patient": self.patient, **fields})

    def session(self, seed=1, axes=3, **fields):
        return self.upload(breathing(seed, axes=axes), **fields)["id"]

    def forecast(self, session, **fields):
        return self.get(f"forecasts/{self.run('forecasts/', session=session, horizon_ms=300, **fields)['id']}/")
