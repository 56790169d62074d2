"""Files in their native layouts, against twins that were converted independently."""

import csv

import numpy as np
import pytest

from apps.core.errors import InputError
from apps.respiration.science.formats import preview, read_trace

ANSWERS = {
    "optical_semicolon_csv": {"unit": "mm", "axes": "si,-lr,ap"},
    "robot_6dof_txt": {"unit": "mm", "axes": "time,lr,si,ap"},
    "robot_1dof_txt": {"unit": "mm"},
    "rpm_headerless_csv": {"unit": "cm"},
    "hexamotion_txt": {},
    "varian_vxp": {},
}


@pytest.fixture(scope="module")
def folder(shared_data):
    return shared_data / "respiration"


def read(path, **answers):
    return read_trace(path.name, path.read_bytes(), **answers)


def as_table(trace):
    return np.column_stack([trace.time_s, trace.position])


@pytest.mark.parametrize("kind", ANSWERS)
def test_native_files_match_their_twins(folder, kind):
    index = list(csv.DictReader((folder / "index.csv").read_text().splitlines()))
    twins = {row["original"].replace(" ", "_"): row for row in index}
    twins["siriraj01.vxp"] = twins["data/in/*.vxp"]
    paths = sorted((folder / "formats" / kind).iterdir())
    assert paths
    for path in paths:
        table = as_table(read(path, **ANSWERS[kind]).trace)
        if path.name not in twins:
            np.testing.assert_allclose(table, np.loadtxt(path)[:, [0, 2, 3, 1]], atol=1e-8)
            continue
        twin = np.loadtxt(folder / twins[path.name]["file"], delimiter=",", skiprows=1)
        if "looped" in twins[path.name]["note"]:
            start = np.abs(table[:50, 1:] - twin[0, 1:]).sum(axis=1).argmin()
            table = table[start : start + len(twin)] - [table[start, 0], 0, 0, 0]
        np.testing.assert_allclose(table, twin, atol=0.002, err_msg=path.name)


@pytest.mark.parametrize("kind", [kind for kind, answers in ANSWERS.items() if answers])
def test_just_what_is_ambiguous_is_asked_for(folder, kind):
    path = min((folder / "formats" / kind).iterdir())
    with pytest.raises(InputError) as refusal:
        read(path)
    assert refusal.value.needs == list(ANSWERS[kind])
    assert len(preview(path.name, path.read_bytes())) >= 2


def test_exported_traces_read_without_a_question(folder):
    paths = sorted(folder.glob("traces/*/*.csv"))
    assert paths
    for path in paths:
        reading = read(path)
        np.testing.assert_allclose(as_table(reading.trace), np.loadtxt(path, delimiter=",", skiprows=1), atol=1e-8)
        assert reading.notes == []


def test_only_lost_track_counts_as_untracked_in_vxp(folder):
    trace = read(folder / "formats/varian_vxp/siriraj01.vxp").trace
    assert (len(trace), np.sum(~trace.tracked)) == (3823, 5)


def test_a_kim_log_gives_the_centroid_or_a_chosen_marker(folder):
    (path,) = (folder / "formats/kim_log").iterdir()
    raw = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(12))
    markers = raw[:, 3:].reshape(-1, 3, 3)[:, :, [2, 0, 1]]
    np.testing.assert_allclose(as_table(read(path).trace), np.column_stack([raw[:, 1], markers.mean(axis=1)]))
    np.testing.assert_allclose(read(path, axes="-,time,-,ap,lr,si").trace.position, markers[:, 0])
