import json
import tempfile
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from apps.respiration.science.simulator import simulate
from radweb.demo.respiration import as_csv
from tests.respiration.science.test_video import render

SECONDS, RATE_HZ, STREAMED_SECONDS, FILMED_SECONDS = 180, 25, 40, 20


def run(watch, scale, patient):
    trace = simulate(seed=70 + scale, seconds=SECONDS * scale, rate_hz=RATE_HZ, axes=3)
    session = watch.job("read a trace", "respiratory-sessions/", {"trace.csv": as_csv(trace)}, patient=patient)
    with tempfile.TemporaryDirectory() as scratch:
        video = render(Path(scratch, "chest.mp4"), 12 * np.sin(np.arange(30 * FILMED_SECONDS * scale) / 19), texture=20)
    watch.job("track a video", "respiratory-sessions/", {"chest.mp4": video}, patient=patient, mm_per_pixel=0.5)
    forecast = watch.job("forecast", "forecasts/", session=session, horizon_ms=333)
    comparison = watch.job("compare all forecasters", "forecast-comparisons/", session=session)
    model = watch.job("train a forecaster", "forecast-models/", sessions=[session])
    stream(watch, patient, trace, STREAMED_SECONDS * RATE_HZ * scale)

    watch.page("session", f"breathing/respiratory-sessions/{session}/")
    watch.page("replay", f"breathing/respiratory-sessions/{session}/replay/")
    watch.page("forecast", f"breathing/forecasts/{forecast}/")
    watch.page("comparison", f"breathing/forecast-comparisons/{comparison}/")
    watch.page("forecaster", f"breathing/forecast-models/{model}/")
    watch.download("trace.csv", f"respiratory-sessions/{session}/trace.csv")
    watch.download("predictions.csv", f"forecasts/{forecast}/predictions.csv")


def stream(watch, patient, trace, samples):
    address = f"{watch.radweb.url.replace('http', 'ws')}/ws/v1/forecast/?patient={patient}&horizon_ms=333"
    headers = {"Authorization": f"Bearer {watch.token}"}
    with connect(address, additional_headers=headers, proxy=None) as link, watch.timing("Socket: a stream, in turn"):
        for time_s, position in zip(trace.time_s[:samples].tolist(), trace.position[:samples].tolist(), strict=True):
            link.send(json.dumps({"time_s": time_s, "position": position}))
            assert "target_s" in json.loads(link.recv())
