import os
import subprocess
import sys
import tempfile
from pathlib import Path

import trimesh

from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, incident_archive, person_files
from frontend.static.radweb import radweb_sender
from tests.services import wait_until

SPECTROMETER = INSTRUMENTS[2]
PEOPLE, SCANS_OF_A_TOOTH, PEOPLE_AT_A_STATION = 160, 20, 10
PIECE_BYTES = 8 * 2**20


def run(watch, scale):
    seed = 70 + scale
    instrument = watch.api.post("instruments/", name=f"Timing {scale}", simulated=True)["id"]
    teeth = {"teeth.zip": calibration_archive(SPECTROMETER, seed, scans=SCANS_OF_A_TOOTH * scale)}
    calibration = watch.job("calibrate", f"instruments/{instrument}/calibrations/", teeth)
    archive = incident_archive(SPECTROMETER, seed, PEOPLE * scale)[0]
    waiting = new_incident(watch)
    watch.finish(watch.api.upload(f"incidents/{waiting}/uploads/", {"scans.zip": archive}, instrument=instrument))
    watch.job("approve, and dose the waiting scans", f"models/{calibration}/approve/")

    incident = new_incident(watch)
    watch.job("upload to report", f"incidents/{incident}/uploads/", {"scans.zip": archive}, instrument=instrument)
    in_pieces(watch, instrument, incident_archive(SPECTROMETER, seed + 1, PEOPLE * scale)[0])
    by_sender(watch, instrument, PEOPLE_AT_A_STATION * scale)
    changes(watch, scale, incident, instrument)
    readings(watch, incident, instrument, calibration)
    watch.post("sign off everyone", f"incidents/{incident}/sign-off/")


def new_incident(watch):
    return watch.api.post("incidents/", name="Timing", simulated=True)["id"]


def in_pieces(watch, instrument, archive):
    route = f"incidents/{new_incident(watch)}/uploads/"
    with watch.timing("Job: upload in pieces to report"):
        part = watch.api.post("parts/", name="scans.zip", size=len(archive))["id"]
        for offset in range(0, len(archive), PIECE_BYTES):
            watch.api.request("PUT", f"parts/{part}/?offset={offset}", content=archive[offset : offset + PIECE_BYTES])
        watch.finish(
            watch.api.request("POST", route, data={"instrument": instrument}, files={"parts": (None, str(part))}).json()
        )


def by_sender(watch, instrument, people):
    incident = new_incident(watch)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "scans")
        for number in range(people):
            (folder / f"S{number}").mkdir(parents=True)
            for path, content in person_files(SPECTROMETER, f"S{number}", 3.0, number).items():
                (folder / path).write_bytes(content)
        command = [sys.executable, radweb_sender.__file__, folder, f"--url={watch.radweb.url}", "--settle=0.2"]
        command += [f"--incident={incident}", f"--instrument={instrument}", f"--state={scratch}/state"]
        environment = os.environ | {"RADWEB_TOKEN": watch.token}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as sender:
            try:
                with watch.timing("Command: the sender, folder to decisions"):
                    wait_until(lambda: decided(watch, incident) == people, 300)
            finally:
                sender.terminate()


def decided(watch, incident):
    casualties = watch.api.get("casualties/", incident=incident, page_size=1000)["results"]
    return sum(casualty["dose_gy"] is not None for casualty in casualties)


def changes(watch, scale, incident, instrument):
    route = f"incidents/{incident}/"
    roster = "tag,symptoms\n" + "".join(f"R{number},nausea\n" for number in range(PEOPLE * scale))
    watch.job("roster", f"{route}roster/", {"roster.csv": roster.encode()})
    with watch.timing("Job: new threshold"):
        watch.finish(watch.api.request("PATCH", route, json={"threshold_gy": 1.5}).json())
    watch.api.request("PATCH", f"instruments/{instrument}/", json={"reference_dose_gy": 5, "aperture_depth_mm": 4})
    watch.job("reference check", f"instruments/{instrument}/reference-checks/", person_files(SPECTROMETER, "R", 5, 1))

    one, other = watch.api.get("casualties/", incident=incident, decision="above_threshold")["results"][:2]
    segments = round(100 * scale**0.5)
    tooth = trimesh.creation.uv_sphere(count=(segments, segments)).apply_scale((4, 3, 11)).export(file_type="stl")
    with watch.timing("REST: tooth volume from a mesh"):
        watch.api.upload(f"casualties/{one['id']}/volume-from-mesh/", {"tooth.stl": tooth})
    watch.post("register a casualty", "casualties/", incident=incident, casualty="Walk-in")
    watch.post("override", f"casualties/{one['id']}/override/", decision="borderline", reason="Timing")
    watch.post("merge two tags", f"casualties/{other['id']}/merge/", into=one["casualty"])


def readings(watch, incident, instrument, calibration):
    route = f"incidents/{incident}/"
    casualty = watch.api.get("casualties/", incident=incident, decision="above_threshold")["results"][0]["id"]
    for page in ("", "reception/", "station/", "review/"):
        watch.page(page.strip("/") or "board", route + page)
    watch.page("casualty", f"casualties/{casualty}/")
    watch.page("instrument", f"instruments/{instrument}/")
    watch.page("calibration", f"calibrations/{calibration}/")
    for name in ("casualties", "scans"):
        watch.list(name, f"?incident={incident}")
    for name in ("waiting", "measure-again", "stations"):
        watch.list(route + name)
    for name in ("Observation", "DiagnosticReport"):
        watch.read(f"FHIR: {name}", f"/fhir/{name}?identifier=urn:radweb:incident:{incident}|")
    for name in ("report.csv", "scans.csv", "report.xlsx", "report.pdf"):
        watch.download(name, route + name)
    watch.download("a casualty's PDF", f"casualties/{casualty}/report.pdf")
