from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, incident_archive
from radweb.demo.client import Client


def run(api: Client, team: int) -> str:
    """Each step is skipped if an earlier start has done it."""
    spectrometer = INSTRUMENTS[0]
    instrument = api.find_or_create("instruments/", {"name": "Demo spectrometer", "simulated": True}, team=team)["id"]
    incident = api.find_or_create("incidents/", {"name": "Demo drill", "simulated": True}, team=team)["id"]

    if not api.get("calibrations/", instrument=instrument, state="approved")["results"]:
        teeth = {"teeth.zip": calibration_archive(spectrometer, seed=1, scans=30)}
        model = api.finish(api.upload(f"instruments/{instrument}/calibrations/", teeth))
        api.finish(api.post(f"models/{model}/approve/"))
    if not api.get("casualties/", incident=incident, page_size=1)["results"]:
        scans = {"drill.zip": incident_archive(spectrometer, seed=2, people=120)[0]}
        api.finish(api.upload(f"incidents/{incident}/uploads/", scans, instrument=instrument))
    return f"The simulated drill is ready: {api.url}/incidents/{incident}/"
