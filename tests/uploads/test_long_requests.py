"""Requests too long to wait for, against a real server."""

import hashlib
import http.client
import io
import json
import random
import zipfile
from contextlib import ExitStack, closing

import httpx
import psycopg
import pytest

from radweb.demo.client import Client
from tests.services import wait_until

MIB = 2**20
POOLED_CONNECTIONS = 30


class Server:
    def __init__(self, radweb, database):
        self.radweb, self.database = radweb, database
        self.token = radweb.command("token", "admin")
        self.api = Client(radweb.url, self.token)
        self.team = self.api.get("teams/")["results"][-1]["id"]
        self.instrument = self.api.post("instruments/", name="Long requests", team=self.team)["id"]
        self.route = f"incidents/{self.api.post('incidents/', name='Long requests', team=self.team)['id']}/uploads/"

    def request(self, content, **fields):
        fields = {"instrument": self.instrument} | fields
        return self.api.http.build_request("POST", self.route, data=fields, files={"files": ("long.zip", content)})

    def begin(self, request, sent_bytes, **headers):
        """Sends the start of a request, as a client that asks for the connection to be closed after the answer."""
        link = http.client.HTTPConnection("127.0.0.1", self.radweb.address.port, timeout=60)
        headers = dict(request.headers) | {"connection": "close"} | headers
        link.request("POST", request.url.path, request.read()[:sent_bytes], headers)
        return link

    def unnamed_bytes(self):
        query = "SELECT coalesce(sum(\"offset\"), 0) FROM uploads_part WHERE name = 'long.zip'"
        return self.database.execute(query).fetchone()[0]


@pytest.fixture(scope="module")
def server(running_radweb):
    with psycopg.connect(running_radweb.database_url(), autocommit=True) as database:
        yield Server(running_radweb, database)


def long_zip(seed):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("notes.bin", random.Random(seed).randbytes(25 * MIB + 7))
    return content.getvalue()


def test_a_long_zip_is_stored_byte_for_byte_and_once(server):
    content = long_zip(0)
    first, again = (server.api.http.send(server.request(content)).json()["id"] for _ in range(2))
    [archive] = server.api.get(f"uploads/{first}/")["archives"]
    assert (archive["sha256"], archive["size"]) == (hashlib.sha256(content).hexdigest(), len(content))
    assert server.api.request("GET", f"uploads/{first}/archives/{archive['id']}.zip").content == content
    blobs = server.database.execute("SELECT blob_id FROM uploads_archive WHERE upload_id IN (%s, %s)", [first, again])
    assert (len(set(blobs)), server.unnamed_bytes()) == (1, 0)


def test_a_long_request_that_is_repeated_with_its_key_gets_the_first_answer(server):
    request = server.request(long_zip(1))
    request.headers["Idempotency-Key"] = "long"
    first, again = server.api.http.send(request), server.api.http.send(request)
    assert (again.json(), again.headers["Idempotent-Replayed"], server.unnamed_bytes()) == (first.json(), "true", 0)


def test_a_refused_request_leaves_nothing(server):
    answer = server.api.http.send(server.request(long_zip(2), instrument=0))
    assert (list(answer.json()["fields"]), server.unnamed_bytes()) == (["instrument"], 0)


def test_a_request_that_is_cut_short_leaves_nothing(server):
    logged = len(server.radweb.output)
    with closing(server.begin(server.request(long_zip(3)), 12 * MIB)):
        assert wait_until(server.unnamed_bytes) == 8 * MIB
    wait_until(lambda: not server.unnamed_bytes())
    assert "UnreadablePostError" not in server.radweb.output[logged:]


def test_a_piece_that_the_database_lost_fails_the_request(server):
    request = server.request(long_zip(4))
    with closing(server.begin(request, 12 * MIB)) as link:
        wait_until(server.unnamed_bytes)
        server.database.execute("UPDATE uploads_part SET \"offset\" = 0 WHERE name = 'long.zip'")
        link.send(request.read()[12 * MIB :])
        assert link.getresponse().status == 503


def test_a_client_that_sends_to_the_end_can_read_an_early_refusal(server):
    with closing(server.begin(server.request(long_zip(5)), None, authorization="Bearer expired")) as link:
        assert json.load(link.getresponse())["code"] == "authentication_failed"


def test_a_request_past_the_limit_is_refused_at_its_first_bytes(server):
    with closing(server.begin(server.request(b""), 10, **{"content-length": str(21 * 2**30)})) as link:
        answer = link.getresponse()
        assert (answer.status, "20 GiB" in json.load(answer)["detail"]) == (413, True)


def test_slow_links_leave_the_database_to_others(server):
    request = server.request(bytes(21 * MIB))
    with ExitStack() as links:
        for _ in range(POOLED_CONNECTIONS + 2):
            links.enter_context(closing(server.begin(request, 1000)))
        for _ in range(5):
            assert httpx.get(f"{server.radweb.url}/healthz", trust_env=False, timeout=20).status_code == 200
