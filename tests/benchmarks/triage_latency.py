"""How long a calibration and one person's decision take, through HTTP: `python -m tests.benchmarks.triage_latency`."""

import statistics
import time

from apps.triage.science.simulator import INSTRUMENTS, calibration_archive, person_files
from radweb.demo.client import Client
from tests.services import RunningRadweb

SPECTROMETER = INSTRUMENTS[0]


def calibrated(api, scans=91):
    """A new instrument with an approved calibration, and the seconds from its upload to the end of training."""
    instrument = api.post("instruments/", name="Benchmark")["id"]
    teeth = {"teeth.zip": calibration_archive(SPECTROMETER, seed=11, scans=scans)}
    start = time.perf_counter()
    model = api.finish(api.upload(f"instruments/{instrument}/calibrations/", teeth))
    seconds = time.perf_counter() - start
    api.finish(api.post(f"models/{model}/approve/"))
    return instrument, seconds


def seconds_to_decision(api, instrument, incident, number):
    tag = f"P{number}"
    files = person_files(SPECTROMETER, tag, 3.0, seed=number, scans=25)
    start = time.perf_counter()
    api.finish(api.upload(f"incidents/{incident}/uploads/", files, instrument=instrument), 0.02)
    [casualty] = api.get("casualties/", incident=incident, casualty=tag)["results"]
    assert casualty["dose_gy"], casualty
    return time.perf_counter() - start


def main():
    with RunningRadweb() as radweb:
        api = Client(radweb.url, radweb.command("token", "admin"))
        instrument, seconds = calibrated(api)
        print(f"Calibration, 33 teeth and 3,003 scans: {seconds:.1f} s")
        incident = api.post("incidents/", name="Benchmark")["id"]
        times = [seconds_to_decision(api, instrument, incident, number) for number in range(20)]
        print(f"25 scans to a decision, 20 people: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")


if __name__ == "__main__":
    main()
