"""Times each feature through each interface, at its usual size and at ten times that: `python -m tests.benchmarks`."""

import statistics
import time
from collections import defaultdict

from apps.respiration.science.simulator import simulate
from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, incident_archive
from radweb.demo.client import Client
from radweb.demo.imaging import cohort_archive, head_files
from radweb.demo.respiration import as_csv
from tests.benchmarks.measuring import signed_in
from tests.services import RunningRadweb

SPECTROMETER = INSTRUMENTS[2]
PEOPLE, BREATHING_S, HEAD_SPACING_MM = 160, 180, 2.15
REPEATS = 5


class Stopwatch:
    def __init__(self, radweb):
        self.radweb, self.browser = radweb, signed_in(radweb)
        self.api = Client(radweb.url, radweb.command("token", "admin"))
        self.seconds = defaultdict(list)

    def once(self, title, action):
        start = time.perf_counter()
        result = action()
        self.seconds[title].append(time.perf_counter() - start)
        return result

    def job(self, title, route, files=None, **fields):
        def submit():
            return self.api.upload(route, files, **fields) if files else self.api.post(route, **fields)

        return self.once(f"Job: {title}", lambda: self.api.finish(submit(), 0.02))

    def get(self, title, address, repeats=REPEATS):
        """The median, after one request that fills any cache."""
        client = self.api.http if address.startswith(("/api/", "/fhir/")) else self.browser
        times = []
        for _ in range(repeats + 1):
            start = time.perf_counter()
            client.get(self.radweb.url + address).raise_for_status()
            times.append(time.perf_counter() - start)
        self.seconds[title].append(statistics.median(times[1:]))


def triage(watch, scale, instrument):
    incident = watch.api.post("incidents/", name="Timing", simulated=True)["id"]
    route = f"incidents/{incident}/"
    scans = {"scans.zip": incident_archive(SPECTROMETER, 70 + scale, PEOPLE * scale)[0]}
    watch.job("upload to report", f"{route}uploads/", scans, instrument=instrument)
    roster = "tag,symptoms\n" + "".join(f"R{number},nausea\n" for number in range(PEOPLE * scale))
    watch.job("roster", f"{route}roster/", {"roster.csv": roster.encode()})
    watch.once(
        "Job: new threshold",
        lambda: watch.api.finish(watch.api.request("PATCH", route, json={"threshold_gy": 1.5}).json(), 0.02),
    )
    casualty = watch.api.get("casualties/", incident=incident, decision="above_threshold")["results"][0]["id"]
    for page in ("", "reception/", "station/", "review/"):
        watch.get(f"Page: {page.strip('/') or 'board'}", f"/{route}{page}")
    watch.get("Page: casualty", f"/casualties/{casualty}/")
    watch.get("Page: instrument", f"/instruments/{instrument}/")
    for name in ("casualties", "scans"):
        watch.get(f"REST: {name}", f"/api/v1/{name}/?incident={incident}")
    for name in ("Observation", "DiagnosticReport"):
        watch.get(f"FHIR: {name}", f"/fhir/{name}?identifier=urn:radweb:incident:{incident}|")
    for name in ("report.csv", "scans.csv", "report.xlsx", "report.pdf"):
        watch.get(f"Download: {name}", f"/api/v1/{route}{name}", 1)
    watch.get("Download: a casualty's PDF", f"/api/v1/casualties/{casualty}/report.pdf", 1)
    watch.once("REST: sign off everyone", lambda: watch.api.post(f"{route}sign-off/"))


def breathing(watch, scale, patient):
    trace = {"trace.csv": as_csv(simulate(seed=70 + scale, seconds=BREATHING_S * scale, rate_hz=25, axes=3))}
    session = watch.job("read a trace", "respiratory-sessions/", trace, patient=patient)
    forecast = watch.job("forecast", "forecasts/", session=session, horizon_ms=333)
    watch.get("Page: session", f"/breathing/respiratory-sessions/{session}/")
    watch.get("Page: forecast", f"/breathing/forecasts/{forecast}/")
    watch.get("Download: trace.csv", f"/api/v1/respiratory-sessions/{session}/trace.csv", 1)


def imaging(watch, scale, patient, model):
    images = head_files(70 + scale, HEAD_SPACING_MM / scale ** (1 / 3))
    upload = watch.job("read an MR and a CT", "image-uploads/", images, patient=patient)
    series = {each["modality"]: each["id"] for each in watch.api.get("image-series/", upload=upload)["results"]}
    made = watch.job("pseudo-CT", "pseudo-cts/", series=series["MR"], model=model)
    watch.job("compare with the CT", f"pseudo-cts/{made}/compare/", series_ct=series["CT"])
    watch.api.post(f"pseudo-cts/{made}/sign/", reason="Timing")
    watch.get("Page: pseudo-CT", f"/imaging/pseudo-cts/{made}/")
    watch.get("REST: a slice of four layers", f"/api/v1/pseudo-cts/{made}/slice.bin?plane=coronal&index=50")
    watch.get("REST: beam depths", f"/api/v1/pseudo-cts/{made}/depths/?x=0&y=0&z=20")
    watch.get("Download: dicom.zip", f"/api/v1/pseudo-cts/{made}/dicom.zip", 1)


def the_rest(watch, patient):
    for name in ("incidents", "patients", "breathing", "imaging", "models", "jobs", "teams/audit"):
        watch.get(f"Page: {name}", f"/{name}/")
    watch.get("Page: patient", f"/patients/{patient}/")
    watch.get("Download: a patient's export", f"/api/v1/patients/{patient}/export.zip", 1)
    backup = watch.radweb.home / f"backup-{patient}.zip"
    for command in (["token", "admin"], ["verify"], ["backup", str(backup)]):
        watch.once(f"Command: {command[0]}", lambda command=command: watch.radweb.command(*command))


def main():
    with RunningRadweb() as radweb:
        watch = Stopwatch(radweb)
        api = watch.api
        instrument = api.post("instruments/", name="Timing", simulated=True)["id"]
        teeth = {"teeth.zip": calibration_archive(SPECTROMETER, 70, scans=20)}
        api.finish(
            api.post(f"models/{api.finish(api.upload(f'instruments/{instrument}/calibrations/', teeth))}/approve/")
        )
        cohort = {"cohort.zip": cohort_archive(range(2), 4)}
        model = api.finish(api.upload("pseudo-ct-models/", cohort, effort=0.005, simulated=True))
        api.post(f"models/{model}/approve/")
        for scale in (1, 10):
            patient = api.post("patients/", identifier=str(scale), family_name="Timing", simulated=True)["id"]
            triage(watch, scale, instrument)
            breathing(watch, scale, patient)
            imaging(watch, scale, patient, model)
            the_rest(watch, patient)
            radweb.stop()
            watch.once("Command: a warm start", radweb.start)
    print("| Feature | Usual, s | Ten times, s |\n|---|---|---|")
    for title, (usual, large) in sorted(watch.seconds.items()):
        print(f"| {title} | {usual:.3f} | {large:.3f} |")


if __name__ == "__main__":
    main()
