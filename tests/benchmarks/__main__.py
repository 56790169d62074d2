"""Times each feature through each interface, at its usual size and at ten times that: `python -m tests.benchmarks`."""

import argparse

from tests.benchmarks.features import breathing, hospital, imaging, operation, triage
from tests.benchmarks.features.stopwatch import Stopwatch
from tests.benchmarks.measuring import peak_memory_mb
from tests.services import RunningRadweb, free_port

PROCESSES = {"web": "uvicorn", **{queue: f"={queue}" for queue in ("triage", "bulk", "analysis", "training")}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10], help="multiples of the usual size")
    scales, dicom_port = parser.parse_args().scales, free_port()
    peaks = {name: [] for name in PROCESSES}
    with RunningRadweb(environment={"RADWEB_DICOM_PORT": str(dicom_port), "RADWEB_DICOM_QUIET_SECONDS": "1"}) as radweb:
        watch = Stopwatch(radweb)
        for scale in scales:
            patient = watch.api.post("patients/", identifier=str(scale), family_name="Timing", simulated=True)["id"]
            triage.run(watch, scale)
            breathing.run(watch, scale, patient)
            hospital.run(watch, scale, imaging.run(watch, scale, patient), dicom_port)
            operation.run(watch, scale, patient)
            for name, word in PROCESSES.items():
                peaks[name].append(peak_memory_mb(radweb, word))
            radweb.stop()
            with watch.timing("Command: a warm start"):
                radweb.start()
    print_table("Feature, s", scales, dict(sorted(watch.seconds.items())), ".3f")
    print_table("Largest process, MB", scales, peaks, ".0f")
    for title in sorted(watch.first_seconds, key=watch.first_seconds.get)[-5:]:
        print(f"Among the slowest first requests, at the last size: {title}, {watch.first_seconds[title]:.3f} s")


def print_table(title, scales, rows, style):
    print(f"| {title} |", *(f"{scale}× |" for scale in scales))
    print("|---" * (len(scales) + 1) + "|")
    for name, values in rows.items():
        print(f"| {name} |", *(f"{value:{style}} |" for value in values))
    print()


if __name__ == "__main__":
    main()
