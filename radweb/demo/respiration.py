import numpy as np

from apps.core.exports import csv_chunks
from apps.respiration.science.simulator import simulate
from apps.respiration.science.trace import AXIS_COLUMNS, Trace
from radweb.demo.client import Client


def as_csv(trace: Trace) -> bytes:
    rows = np.column_stack([trace.time_s, trace.position]).round(4).tolist()
    return b"".join(csv_chunks([("time_s", *AXIS_COLUMNS[trace.axes]), *rows]))


def run(api: Client, team: int) -> str:
    name = {"family_name": "Simulated", "given_name": "Breathing"}
    patient = api.find_or_create("patients/", {"identifier": "DEMO-BREATHING"}, simulated=True, team=team, **name)["id"]
    if not api.get("respiratory-sessions/", patient=patient)["results"]:
        files = {"breathing.csv": as_csv(simulate(seed=1, seconds=120, rate_hz=20, axes=3))}
        session = api.finish(api.upload("respiratory-sessions/", files, patient=patient))
        api.finish(api.post("forecasts/", session=session, horizon_ms=300))
    return f"The simulated patient's breathing is ready: {api.url}/patients/{patient}/"
