import csv
import io
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from radweb.demo.client import Client
from tests.respiration.clinic import breathing
from tests.services import wait_until

GUIDE = Path(__file__).parents[2] / "docs" / "respiration.md"


@pytest.fixture(scope="module")
def token(running_radweb):
    running_radweb.command("adduser", "tracker", "--team", "Tracking", "--role", "physicist")
    return running_radweb.command("token", "tracker")


@pytest.fixture
def api(running_radweb, token):
    return Client(running_radweb.url, token)


@pytest.fixture
def patient(api, request):
    return api.post("patients/", identifier=request.node.name[-100:], family_name="Test")["id"]


@pytest.fixture
def open_socket(api, token, patient):
    def open_one(token=token, query="horizon_ms=300"):
        address = f"{api.url.replace('http', 'ws')}/ws/v1/forecast/?patient={patient}&{query}"
        return connect(address, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None)

    return open_one


def ask(stream, message):
    stream.send(message if isinstance(message, str) else json.dumps(message))
    return json.loads(stream.recv(30))


def numbers(content):
    return np.array(list(csv.reader(io.StringIO(content)))[1:], float)


def stored_session(api, patient):
    return wait_until(
        lambda: [
            each
            for each in api.get("respiratory-sessions/", patient=patient, source="live")["results"]
            if each["summary"]
        ]
    )[0]


def test_live_gives_the_batchs_numbers_and_is_stored_when_the_line_drops(api, patient, open_socket):
    content = breathing(seconds=40)
    session = api.finish(api.upload("respiratory-sessions/", {"trace.csv": content}, patient=patient))
    forecast = api.finish(api.post("forecasts/", session=session, horizon_ms=300))
    batch = numbers(api.request("GET", f"forecasts/{forecast}/predictions.csv").text)

    samples = numbers(content.decode())
    with open_socket() as stream:
        answers = [ask(stream, {"time_s": time_s, "position": position}) for time_s, *position in samples.tolist()]
        stream.socket.shutdown(socket.SHUT_RDWR)
    live = [[answer["target_s"], *answer["position"], answer["radius_mm"], answer["reliable"]] for answer in answers]
    np.testing.assert_allclose(live[-len(batch) :], batch[:, 1:], atol=1e-6)
    stored = stored_session(api, patient)["id"]
    np.testing.assert_allclose(numbers(api.request("GET", f"respiratory-sessions/{stored}/trace.csv").text), samples)


def test_a_bad_sample_gets_a_reason_and_the_stream_goes_on(api, patient, open_socket):
    with open_socket() as stream:
        assert ask(stream, {"time_s": 99, "position": None})["reliable"] is False
        assert ask(stream, {"time_s": 100, "position": 1.5})["position"] == pytest.approx(1.5, abs=0.5)
        bad = [
            "{",
            "[]",
            "[" * 1500,
            "x" * 5000,
            '{"time_s": 101, "position": Infinity}',
            {"time_s": 100, "position": 1},
        ]
        for message in [
            *bad,
            {"time_s": 1.7e9, "position": 1},
            {"time_s": 101, "position": [1, 2, 3]},
            {"time_s": 101, "position": "1"},
        ]:
            assert ask(stream, message)["detail"]
        assert ask(stream, {"time_s": 100.1, "position": [float("nan")]})["reliable"] is False
    assert stored_session(api, patient)["summary"]["samples"] == 2


def test_strangers_other_teams_and_bad_horizons_are_refused(running_radweb, open_socket):
    outsider = running_radweb.command("token", "admin")
    for choices, status in (({"token": "wrong"}, 403), ({"token": outsider}, 400), ({"query": "horizon_ms=5"}, 400)):
        with pytest.raises(InvalidStatus) as refusal, open_socket(**choices):
            pass
        assert refusal.value.response.status_code == status


def test_revoking_the_token_ends_the_stream(api, open_socket):
    made = api.post("tokens/", name="Brief")
    with open_socket(made["token"]) as stream:
        api.request("DELETE", f"tokens/{made['id']}/")
        with pytest.raises(ConnectionClosed, match="1008"):
            stream.recv(30)


def test_the_documented_client_gets_forecasts(api, token, patient):
    client = re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    arguments = [api.url.replace("http", "ws"), token, str(patient)]
    printed = subprocess.run([sys.executable, "-c", client, *arguments], capture_output=True, text=True, check=True)
    assert "'reliable': True" in printed.stdout.splitlines()[-1]
