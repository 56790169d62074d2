"""The sender as downloaded, in a process of its own that has only the standard library."""

import ast
import inspect
import json
import os
import shutil
import ssl
import subprocess
import sys
import urllib.request

import pytest

from frontend.static.radweb import radweb_sender
from radweb.demo.client import Client
from tests.sender.link import Link
from tests.services import wait_until
from tests.triage.station import scans_of, teeth

SUBMISSION = "POST /api/v1/incidents/"


@pytest.fixture(scope="module")
def token(running_radweb):
    return running_radweb.command("token", "admin")


class Bench:
    def __init__(self, radweb, token, link, scratch):
        self.radweb, self.token, self.link, self.scratch = radweb, token, link, scratch
        self.folder, self.script, self.log = scratch / "scans", scratch / "radweb_sender.py", scratch / "log"
        self.folder.mkdir()
        urllib.request.urlretrieve(f"{radweb.url.rstrip('/')}/static/radweb/radweb_sender.py", self.script)
        self.incident = self.api("incidents/", name=scratch.name)["id"]
        self.instrument = self.api("instruments/", name=scratch.name)["id"]
        self.processes = []

    def api(self, route, **fields):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        body = json.dumps(fields).encode() if fields else None
        request = urllib.request.Request(f"{self.radweb.url.rstrip('/')}/api/v1/{route}", body, headers)
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)

    def start(self, *arguments, token=None):
        command = [sys.executable, "-IS", self.script, self.folder, f"--url={self.link.url}", "--settle=0.2"]
        command += [f"--incident={self.incident}", f"--instrument={self.instrument}", *arguments]
        environment = {"RADWEB_TOKEN": token or self.token, "HOME": str(self.scratch)}
        with self.log.open("w") as log:
            process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def refusal(self, *arguments, **options):
        assert self.start(*arguments, **options).wait(30) == 1
        return self.log.read_text()

    def sees(self, text):
        wait_until(lambda: text in self.log.read_text() or self.processes[-1].poll() is not None)
        assert text in self.log.read_text()

    def save(self, files):
        for path, content in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(content)

    def column(self, name):
        return {row["casualty"]: row[name] for row in self.api(f"casualties/?incident={self.incident}")["results"]}


@pytest.fixture
def bench(running_radweb, token, tmp_path):
    with Link(("127.0.0.1", running_radweb.address.port)) as link:
        bench = Bench(running_radweb, token, link, tmp_path)
        yield bench
        bench.kill()


def one_scan(stem, seed):
    return {stem + path[-4:]: content for path, content in scans_of("x", 0, seed, scans=1).items()}


def test_each_scan_keeps_its_owner_whatever_the_batch_holds(bench):
    bench.save(one_scan("Smith/sweep_01", 1))
    bench.start()
    bench.sees("Smith: NOT MEASURED")
    bench.save(one_scan("B7_01", 2) | one_scan("nameless", 3))
    bench.sees("REJECTED nameless.DSC: Whose scan")
    bench.save({"manifest.csv": b"casualty,tooth_volume_mm3,file\nSmith,120,\nC9,,B7_02.DSC\n"})
    bench.sees("Stored the manifest")
    bench.save(one_scan("B7_02", 4))
    bench.sees("C9: NOT MEASURED")
    assert bench.column("scans_total") == {"Smith": 1, "B7": 1, "C9": 1}
    assert bench.column("tooth_volume_mm3")["Smith"] == 120


def test_nothing_is_sent_twice_over_lost_answers_and_restarts(bench):
    bench.save(scans_of("A1", 0, scans=3))
    bench.link.dies_after = "PUT"
    bench.start()
    bench.sees("No link to the server")
    bench.link.dies_after, bench.link.dead = SUBMISSION, False
    wait_until(lambda: bench.link.sizes_of(SUBMISSION))
    bench.kill()
    bench.link.dead = False
    for file in bench.folder.glob("A1/*"):
        os.utime(file)
    bench.save(scans_of("A2", 0, seed=1, scans=1))
    bench.start()
    bench.sees("A1: NOT MEASURED")
    bench.sees("A2: NOT MEASURED")
    assert "Stored 1 scan as" in bench.log.read_text()
    assert len(bench.link.sizes_of("PUT")) == len(bench.link.sizes_of(SUBMISSION)) == 2
    assert bench.column("scans_total") == {"A1": 3, "A2": 1}

    assert "Is another sender watching" in bench.refusal()
    bench.kill()
    other = bench.api("incidents/", name="After the drill")["id"]
    assert f"went to incident {bench.incident}" in bench.refusal(f"--incident={other}")


def test_a_clearance_that_a_later_upload_undoes_is_shown_again(bench):
    api = Client(bench.radweb.url, bench.token)
    model = api.finish(api.upload(f"instruments/{bench.instrument}/calibrations/", {"teeth.zip": teeth()}))
    api.post(f"models/{model}/approve/")
    bench.save(scans_of("A1", 0))
    bench.start()
    bench.sees("A1: BELOW THRESHOLD")
    bench.save({"A1/A1_99.txt": b"unreadable"})
    bench.sees("A1: BORDERLINE")


def test_a_wrong_option_stops_it_before_any_scan(bench):
    simulated = bench.api("instruments/", name="Simulated", simulated=True)["id"]
    assert "Check --instrument" in bench.refusal(f"--instrument={simulated}")
    assert "is not the server's address" in bench.refusal(f"--url={bench.link.url}/api/v1")
    assert "Check --cafile" in bench.refusal("--cafile=missing.pem")
    assert "The token is wrong" in bench.refusal(token="wrong")
    assert "There is no incident 999999" in bench.refusal("--incident=999999")
    assert "There is no instrument 999999" in bench.refusal("--instrument=999999")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH.")
def test_a_servers_own_certificate_is_trusted_only_when_given(bench, tmp_path):
    certificate, key = tmp_path / "server.pem", tmp_path / "server.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=radweb -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Link(bench.link.target, tls) as bench.link:
        assert "Give it with --cafile" in bench.refusal()
        bench.start(f"--cafile={certificate}")
        bench.sees("Watching")


def test_a_scan_waits_until_all_of_its_files_are_written(tmp_path, monkeypatch):
    now = 0
    monkeypatch.setattr(radweb_sender.time, "monotonic", lambda: now)
    folder = radweb_sender.Folder(tmp_path, settle_seconds=3)

    def ready_after(seconds, **files):
        nonlocal now
        for suffix, content in files.items():
            (tmp_path / f"A1_01.{suffix}").write_bytes(content)
        folder.look()
        now += seconds
        [item] = folder.look()
        return folder.read(item)

    assert not ready_after(9, DSC=b"#DESC\nYTYP\tIGD\n")
    assert not ready_after(9, dta=b"half")
    assert not ready_after(2, YGF=b"axis")
    assert not ready_after(2, dta=b"half and half")
    assert ready_after(2)["A1_01.dta"] == b"half and half"


def test_a_decision_is_shown_with_its_dose_reasons_and_advice():
    casualty = {"casualty": "A1", "decision": "borderline", "reasons": ["too near"], "advice": "4 more scans"}
    casualty |= {"dose_gy": 1.84, "dose_low_gy": 1.2, "dose_high_gy": 2.5, "scans_valid": 9, "scans_total": 10}
    assert radweb_sender.describe(casualty | {"simulated": True}) == (
        "A1: BORDERLINE, 1.8 Gy (1.2 to 2.5), 9 of 10 scans valid. 4 more scans. Too near. [SIMULATED]"
    )


def test_it_is_written_in_the_syntax_of_python_3_8():
    assert ast.parse(inspect.getsource(radweb_sender), feature_version=(3, 8)).body


@pytest.mark.parametrize(
    ("name", "warning"),
    [("jeol_scan", "jeol_scan is empty"), ("A1.DSC", "the .DSC and .DTA file of A1.dsc is missing or empty")],
)
def test_a_file_that_stays_empty_is_named(tmp_path, capsys, monkeypatch, name, warning):
    monkeypatch.setattr(radweb_sender, "LONE_HALF_SECONDS", -1)
    (tmp_path / name).touch()
    folder = radweb_sender.Folder(tmp_path, settle_seconds=0)
    assert [folder.read(item) for item in folder.look()] == [None]
    assert f"Waiting: {warning}." in capsys.readouterr().out
