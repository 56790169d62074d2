"""Pages of an incident of 100,000 people, with 20 users: `python -m tests.benchmarks.triage_board`.

Each user opens a page, then thinks for up to two seconds, while scans keep arriving.
"""

import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from apps.triage.science.simulator import incident_archive
from radweb.demo.client import Client
from tests.benchmarks.measuring import signed_in, timed
from tests.benchmarks.triage_latency import SPECTROMETER, calibrated, seconds_to_decision
from tests.services import RunningRadweb

PEOPLE, MEASURED, USERS, SECONDS = 100_000, 2000, 20, 30


def large_incident(api, instrument):
    incident = api.post("incidents/", name="Benchmark")["id"]
    manifest = "casualty,tooth_volume_mm3\n" + "".join(f"T{number:06},110\n" for number in range(PEOPLE - MEASURED))
    files = {"manifest.csv": manifest.encode(), "scans.zip": incident_archive(SPECTROMETER, 3, MEASURED)[0]}
    with timed(f"Filing {PEOPLE:,} people, {MEASURED:,} of them with scans"):
        api.finish(api.upload(f"incidents/{incident}/uploads/", files, instrument=instrument))
    return incident


def main():
    with RunningRadweb() as radweb:
        api = Client(radweb.url, radweb.command("token", "admin"))
        instrument, _ = calibrated(api, scans=30)
        incident = large_incident(api, instrument)
        cleared = api.get("casualties/", incident=incident, decision="below_threshold", page_size=1000)["results"]
        browser, seconds, over = signed_in(radweb), defaultdict(list), threading.Event()

        def use(seed):
            chance = random.Random(seed)
            while not over.wait(chance.uniform(0, 2)):
                pages = {
                    "Board": f"/incidents/{incident}/",
                    "Search": f"/incidents/{incident}/?q={chance.randrange(PEOPLE):06}",
                    "Casualty": f"/casualties/{chance.choice(cleared)['id']}/",
                }
                name = chance.choice(list(pages))
                start = time.perf_counter()
                browser.get(pages[name]).raise_for_status()
                seconds[name].append(time.perf_counter() - start)

        with ThreadPoolExecutor(USERS) as users:
            using = users.map(use, range(USERS))
            for number in range(SECONDS // 2):
                seconds_to_decision(api, instrument, incident, number)
                time.sleep(2)
            over.set()
            list(using)
        for name, own in seconds.items():
            print(
                f"{name}: median {np.median(own) * 1000:.0f} ms, 95th percentile {np.percentile(own, 95) * 1000:.0f} ms"
            )


if __name__ == "__main__":
    main()
