import io
import zipfile

import pytest
import trimesh

from apps.accounts.models import Role
from apps.triage.models import Event
from tests.driver import Driver
from tests.triage.station import scans_of

CROWN = {"width_mm": 8.5, "thickness_mm": 7, "height_mm": 10.5}
BLOCK = trimesh.creation.box((6, 4, 12)).export(file_type="stl")


def test_a_mesh_is_cut_at_the_instruments_depth_stored_and_changes_the_dose(station):
    station.upload(scans_of("A1", 5))
    before = station.casualty("A1")
    route = f"casualties/{before['id']}/volume-from-mesh/"
    assert list(station.post(route, {"tooth.stl": BLOCK}).json()["fields"]) == ["aperture_depth_mm"]

    station.patch(f"instruments/{station.instrument}/", aperture_depth_mm=4)
    after = station.post(route, {"tooth.stl": BLOCK}).json()
    assert after["tooth_volume_mm3"] == 96
    assert after["dose_gy"] > before["dose_gy"]
    upload = max(station.get("uploads/")["results"], key=lambda each: each["id"])
    stored = station.download(f"uploads/{upload['id']}/archives/{upload['archives'][0]['id']}.zip")
    assert zipfile.ZipFile(io.BytesIO(stored)).read("tooth.stl") == BLOCK
    assert Event.objects.filter(casualty=before["id"], text__contains=f"tooth.stl (upload {upload['id']})").exists()


def test_callipers_ask_for_the_depth_of_someone_not_yet_scanned(uncalibrated):
    casualty = uncalibrated.create("casualties", incident=uncalibrated.incident, casualty="A1")
    route = f"casualties/{casualty}/volume-from-callipers/"
    uncalibrated.patch(f"instruments/{uncalibrated.instrument}/", aperture_depth_mm=5)
    assert list(uncalibrated.post(route, **CROWN).json()["fields"]) == ["aperture_depth_mm"]
    for depth in ({"aperture_depth_mm": 5}, {"instrument": uncalibrated.instrument}):
        assert uncalibrated.post(route, **CROWN, **depth).json()["tooth_volume_mm3"] == pytest.approx(107.5, abs=0.1)


def test_a_refused_measurement_changes_nothing(uncalibrated, client_for, team):
    casualty = uncalibrated.create("casualties", incident=uncalibrated.incident, casualty="A1")
    route = f"casualties/{casualty}/volume-from-mesh/"
    for files in ({"tooth.stl": b"cut short"}, {"a.stl": BLOCK, "b.stl": BLOCK}):
        assert uncalibrated.post(route, files, aperture_depth_mm=4).status_code == 400
    administrator = Driver(client_for(team, Role.ADMINISTRATOR))
    assert administrator.post(route, {"tooth.stl": BLOCK}, aperture_depth_mm=4).status_code == 403
    assert uncalibrated.casualty("A1")["tooth_volume_mm3"] is None
    assert uncalibrated.get("uploads/")["results"] == []
