"""The live forecast's round trip, and fine-tuning, over real sockets: `python -m tests.benchmarks.respiration_live`."""

import asyncio
import json
import time

import numpy as np
from websockets.asyncio.client import connect

from apps.respiration.science.simulator import simulate
from radweb.demo.client import Client
from radweb.demo.respiration import as_csv
from tests.services import RunningRadweb

STREAMS, RATE_HZ, SECONDS = 8, 30, 40


async def round_trips(address, token, number):
    trace = simulate(seed=100 + number, seconds=SECONDS, rate_hz=RATE_HZ, axes=3)
    seconds = []
    async with connect(address, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None) as stream:
        began = time.perf_counter()
        for time_s, position in zip(trace.time_s.tolist(), trace.position.tolist(), strict=True):
            await asyncio.sleep(began + time_s - time.perf_counter())
            sent = time.perf_counter()
            await stream.send(json.dumps({"time_s": time_s, "position": position}))
            assert "target_s" in json.loads(await stream.recv())
            seconds.append(time.perf_counter() - sent)
    return seconds


async def all_streams(address, token):
    return np.concatenate(await asyncio.gather(*(round_trips(address, token, number) for number in range(STREAMS))))


def main():
    with RunningRadweb() as radweb:
        token = radweb.command("token", "admin")
        api = Client(radweb.url, token)
        patient = api.post("patients/", identifier="1", family_name="Benchmark", simulated=True)["id"]
        address = f"{radweb.url.replace('http', 'ws')}/ws/v1/forecast/?patient={patient}&horizon_ms=300"
        median, slow = np.percentile(asyncio.run(all_streams(address, token)), [50, 99]) * 1000
        print(f"Round trip, {STREAMS} streams at {RATE_HZ} Hz: median {median:.1f} ms, 99th percentile {slow:.1f} ms")

        files = {"trace.csv": as_csv(simulate(seed=99, seconds=375, rate_hz=RATE_HZ, axes=3))}
        session = api.finish(api.upload("respiratory-sessions/", files, patient=patient))
        start = time.perf_counter()
        api.finish(api.post("forecast-models/", sessions=[session]), 0.05)
        print(f"Fine-tuning on 5 minutes and testing, request to result: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
