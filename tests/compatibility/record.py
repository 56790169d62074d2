"""Records what this version stores, from simulated data: `python -m tests.compatibility.record FOLDER`.

A recorded folder is never rewritten. A version that changes the format of stored arrays or files adds a new one.
"""

import csv
import gzip
import io
import json
import sys
from dataclasses import replace
from pathlib import Path

import nibabel

from apps.core.zipping import zip_files
from apps.respiration.science.simulator import simulate
from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, person_files
from radweb.demo.client import Client
from radweb.demo.imaging import cohort_archive, head_files
from radweb.demo.respiration import as_csv
from tests.services import RunningRadweb

SPECTROMETER = replace(INSTRUMENTS[0], points=512)


def column(api, route, name):
    return [float(row[name]) for row in csv.DictReader(io.StringIO(api.request("GET", route).text))]


def mean_voxel(api, route):
    return [
        float(nibabel.Nifti1Image.from_bytes(gzip.decompress(api.request("GET", route).content)).get_fdata().mean())
    ]


def stored_values(api):
    """Numbers that are read back from the database, and from the archives and arrays in it."""
    return {
        "doses": column(api, "incidents/1/report.csv", "dose_gy"),
        "spectrum": api.get("scans/1/")["intensity"][:5],
        "trace": column(api, "respiratory-sessions/1/trace.csv", "si_mm")[:5],
        "predictions": column(api, "forecasts/1/predictions.csv", "si_mm")[:5],
        "mr": mean_voxel(api, "image-series/1/volume.nii.gz"),
    }


def computed_values(api, model_file):
    """Numbers that the stored models give when they are run again."""
    for change in ("retire", "approve"):
        api.finish(api.post(f"models/1/{change}/"))
    forecast = api.finish(api.post("forecasts/", session=1, horizon_ms=300, model=2))
    model = api.finish(api.upload("pseudo-ct-models/import/", {"model.safetensors": model_file}))
    pseudo_ct = api.finish(api.post("pseudo-cts/", series=1, model=model))
    return {
        "doses": column(api, "incidents/1/report.csv", "dose_gy"),
        "forecast": column(api, f"forecasts/{forecast}/predictions.csv", "si_mm")[:5],
        "pseudo_ct": mean_voxel(api, f"pseudo-cts/{pseudo_ct}/volume.nii.gz"),
    }


def fill(api):
    instrument = api.post("instruments/", name="Simulated", simulated=True)["id"]
    teeth = {"teeth.zip": calibration_archive(SPECTROMETER, seed=1, teeth=11, scans=12)}
    api.finish(api.post(f"models/{api.finish(api.upload(f'instruments/{instrument}/calibrations/', teeth))}/approve/"))
    incident = api.post("incidents/", name="Drill", simulated=True)["id"]
    scans = person_files(SPECTROMETER, "A1", 0.5, 1, scans=8) | person_files(SPECTROMETER, "A2", 4, 2, scans=8)
    api.finish(api.upload(f"incidents/{incident}/uploads/", {"scans.zip": zip_files(scans)}, instrument=instrument))

    patient = api.post("patients/", identifier="S1", family_name="Simulated", simulated=True)["id"]
    session = api.finish(
        api.upload(
            "respiratory-sessions/",
            {"trace.csv": as_csv(simulate(seed=1, seconds=60, rate_hz=10, axes=3))},
            patient=patient,
        )
    )
    api.finish(api.post("forecasts/", session=session, horizon_ms=300))
    api.finish(api.post("forecast-models/", sessions=[session]))
    api.finish(api.upload("image-uploads/", {"mr_t1.nii.gz": head_files(50, 6)["mr_t1.nii.gz"]}, patient=patient))


def main(folder):
    folder.mkdir()
    with RunningRadweb() as radweb:
        api = Client(radweb.url, radweb.command("token", "admin"))
        fill(api)
        radweb.command("backup", str(folder.resolve() / "backup.zip"))
        expected = {"stored": stored_values(api)}
        cohort = {"cohort.zip": cohort_archive(range(2), 4)}
        model = api.finish(api.upload("pseudo-ct-models/", cohort, effort=0.005, simulated=True))
        model_file = api.request("GET", f"pseudo-ct-models/{model}/model.safetensors").content
        expected["computed"] = computed_values(api, model_file)
    (folder / "model.safetensors").write_bytes(model_file)
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
