"""Bulk upload to finished report, beside a peer: `python -m tests.benchmarks.triage_throughput --help`."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from apps.triage.science.simulator import calibration_archive, incident_sittings
from apps.triage.science.simulator.archives import _sitting_files
from radweb.demo.client import Client
from tests.benchmarks.measuring import peak_memory_mb
from tests.benchmarks.triage_latency import SPECTROMETER, calibrated, seconds_to_decision
from tests.services import RunningRadweb

SCANS_PER_PERSON = 25


def send(api, token, instrument, incident, archive):
    """Seconds from the first byte to the acknowledgement, and to the end of the report."""
    os.sync()  # Or the upload's commit would also wait for the files that this benchmark has just written.
    start = time.perf_counter()
    command = ["curl", "-sSf", "-H", f"Authorization: Bearer {token}", "-F", f"instrument={instrument}"]
    answer = subprocess.check_output(
        [*command, "-F", f"files=@{archive}", f"{api.url}/api/v1/incidents/{incident}/uploads/"]
    )
    stored = time.perf_counter() - start
    api.finish(json.loads(answer), 0.1)
    api.request("GET", f"incidents/{incident}/report.csv")
    return stored, time.perf_counter() - start


def write_archive(folder, people, seed):
    """Each has other spectra and other tags, so that nothing is recognised as stored already."""
    path = folder / "incident.zip"
    manifest = ["casualty,tooth_volume_mm3"]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, sitting in incident_sittings(SPECTROMETER, seed, people, SCANS_PER_PERSON):
            manifest.append(f"S{seed}{name},{sitting.person.volume_mm3}")
            for file in _sitting_files(f"S{seed}{name}", sitting):
                archive.writestr(*file)
        archive.writestr("manifest.csv", "\n".join(manifest))
    return path


def peer_seconds(command, folder, archive):
    if not (folder / "calibration").exists():
        (folder / "teeth.zip").write_bytes(calibration_archive(SPECTROMETER, seed=11))
        for name, source in (("calibration", folder / "teeth.zip"), ("incident", archive)):
            with zipfile.ZipFile(source) as packed:
                packed.extractall(folder / name)
    os.sync()
    for file in (folder / "incident").glob("*/*"):
        file.read_bytes()  # Into the page cache, so that the peer is timed warm.
    return float(subprocess.check_output([*shlex.split(command), folder / "calibration", folder / "incident"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=100_000, help="in each archive")
    parser.add_argument("--archives", type=int, default=3, help="sent one after another to one incident")
    parser.add_argument("--peer", help="a command that takes a calibration and an incident folder, and prints seconds")
    options = parser.parse_args()

    with RunningRadweb() as radweb, tempfile.TemporaryDirectory() as scratch:
        token, folder = radweb.command("token", "admin"), Path(scratch)
        api = Client(radweb.url, token)
        instrument, _ = calibrated(api, scans=60)
        incident = api.post("incidents/", name="Benchmark")["id"]
        send(api, token, instrument, incident, write_archive(folder, 400, seed=0))
        ratios = []
        for seed in range(1, options.archives + 1):
            archive = write_archive(folder, options.scans // SCANS_PER_PERSON, seed)
            stored, total = send(api, token, instrument, incident, archive)
            line = f"Archive {seed}: stored after {stored:.1f} s, report after {total:.1f} s"
            if options.peer:
                peer = peer_seconds(options.peer, folder, archive)
                ratios.append(peer / total)
                line += f"; the peer takes {peer:.1f} s"
            print(line, flush=True)
        if ratios:
            print(f"Median speed against the peer: {statistics.median(ratios):.2f} times")

        archive = write_archive(folder, options.scans // SCANS_PER_PERSON, seed=999)
        with ThreadPoolExecutor() as pool:
            bulk, waits = pool.submit(send, Client(radweb.url, token), token, instrument, incident, archive), []
            while not bulk.done():
                waits.append(seconds_to_decision(api, instrument, incident, len(waits)))
            bulk.result()
        print(f"One person during a bulk load: at most {max(waits):.2f} s, of {len(waits)}")
        largest = max(peak_memory_mb(radweb, word) for word in ("uvicorn", "=bulk"))
        print(f"Largest web or bulk process: {largest:.0f} MB")


if __name__ == "__main__":
    main()
