"""Round trips with dcmtk and Orthanc."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import numpy as np
import pydicom
import pytest

from apps.interop.dicom.models import WaitingImage
from tests.interop.dicom.network import (
    VOLUME,
    pseudo_ct_of,
    run_postponed_jobs,
    slices,
    stored_series,
    voxels_of,
)
from tests.services import free_port, wait_until

# Not PATH, on which pynetdicom's programs of the same names come first.
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin"
ISOLATED = "RADWEB_TEST_IS_ISOLATED"


def program(name):
    return shutil.which(name, path=SYSTEM_PATH) or pytest.skip(f"{name} is not installed.")


@contextmanager
def serving(port, *command):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            wait_until(listens)
            yield
        finally:
            process.kill()


def received_series():
    wait_until(lambda: not WaitingImage.objects.exclude(open_delivery=None).exists(), 10)
    return stored_series()


def send_back(api, series, port, state):
    destination = api.create("dicom-destinations", name="PACS", ae_title="SCANNER", host="127.0.0.1", port=port)
    return api.run("dicom-transfers/", None, state, pseudo_ct=pseudo_ct_of(series).pk, destination=destination)


def test_round_trips_in_a_network_of_their_own():
    """Orthanc and storescp listen on every interface, so the tests below run where loopback is the only one."""
    as_user = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
    isolated = [program("unshare"), "-n", *as_user, "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"]
    program("storescp"), program("Orthanc")
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("This account may not make a network namespace.")
    command = [*isolated, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"{__file__}::TestIsolated"]
    result = subprocess.run(command, env=os.environ | {ISOLATED: "1"}, capture_output=True, text=True, timeout=300)
    assert (result.returncode, "2 passed" in result.stdout) == (0, True), result.stdout + result.stderr


class TestIsolated:
    __test__ = ISOLATED in os.environ

    def test_dcmtk(self, receiver_port, api, tmp_path):
        radweb = ["-aet", "SCANNER", "-aec", "RADWEB", "127.0.0.1", str(receiver_port)]
        paths = [tmp_path / f"MR{index}" for index in range(6)]
        for path, content in zip(paths, slices(), strict=True):
            path.write_bytes(content)
        for path in paths[3:]:
            subprocess.run([program("dcmcjpeg"), path, path], check=True)
        subprocess.run([program("echoscu"), *radweb], check=True)
        subprocess.run([program("storescu"), "--propose-implicit", *radweb, *paths[:3]], check=True)
        subprocess.run([program("storescu"), "--propose-lossless", *radweb, *paths[3:]], check=True)
        [series] = received_series()
        np.testing.assert_array_equal(voxels_of(series), VOLUME.voxels)

        port = free_port()
        assert "does not answer" in send_back(api, series, port, "queued")["message"]
        with serving(port, program("storescp"), "--output-directory", tmp_path, str(port)):
            run_postponed_jobs()
        frames = [pydicom.dcmread(path).FrameOfReferenceUID for path in tmp_path.glob("CT*")]
        assert frames == [series.header["frame_of_reference_uid"]] * 6

    def test_orthanc(self, receiver_port, api, tmp_path):
        dicom_port, http_port = free_port(), free_port()
        configuration = {
            "StorageDirectory": str(tmp_path),
            "IndexDirectory": str(tmp_path),
            "DicomAet": "SCANNER",
            "DicomPort": dicom_port,
            "HttpPort": http_port,
            "DicomModalities": {"radweb": ["RADWEB", "127.0.0.1", receiver_port]},
        }
        (tmp_path / "orthanc.json").write_text(json.dumps(configuration))
        orthanc = httpx.Client(base_url=f"http://127.0.0.1:{http_port}", trust_env=False, timeout=60)
        with serving(http_port, program("Orthanc"), tmp_path / "orthanc.json"), orthanc:
            [study] = {orthanc.post("/instances", content=content).json()["ParentStudy"] for content in slices()}
            order = {"Resources": [study], "Synchronous": True}
            orthanc.post("/modalities/radweb/store", json=order).raise_for_status()
            send_back(api, *received_series(), dicom_port, "succeeded")
            held = orthanc.get(f"/studies/{study}/series").json()
            sizes = {series["MainDicomTags"]["Modality"]: len(series["Instances"]) for series in held}
            assert sizes == {"MR": 6, "CT": 6}
            orthanc.post("/modalities/radweb/store", json=order).raise_for_status()
        mr, ct = received_series()
        assert (ct.modality, ct.patient) == ("CT", mr.patient)
        np.testing.assert_array_equal(voxels_of(ct), VOLUME.voxels)
