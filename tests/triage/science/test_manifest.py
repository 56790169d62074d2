from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.triage.science.manifest import (
    Person,
    casualty_from_path,
    is_labels,
    is_manifest,
    match_tags,
    read_labels,
    read_manifest,
)


def manifest(rows, header="casualty,tooth_volume_mm3,dose_gy"):
    return read_manifest("manifest.csv", f"{header}\n{rows}".encode())


def labels(rows):
    return read_labels("labels.csv", f"File,Label\n{rows}".encode())


def test_names():
    assert all(map(is_manifest, ["manifest.csv", "day 1/Manifest.XLSX", "a\\MANIFEST.tsv"]))
    assert not any(map(is_manifest, ["manifest.DSC", "my_manifest.csv", "labels.csv"]))
    assert is_labels("a/Labels.txt")
    assert not is_labels("labels/1.txt")


def test_people_and_owners():
    result = manifest("007;131,4;0;a\\1.DSC\n007;131,4;;./a/2.DSC\n7;n/a;2,5;", "Tag;Tooth volume (mm³);Dose [Gy];File")
    assert result.people == {"007": Person(131.4, 0), "7": Person(None, 2.5)}
    assert result.owners == {"a/1.DSC": "007", "a/2.DSC": "007"}
    assert result.problems == []


@pytest.mark.parametrize("volume", ["big", "0.13", "-120", "inf", "#DIV/0!"])
def test_a_bad_cell_loses_only_itself(volume):
    result = manifest(f"A,{volume},2\nB,100,3")
    assert result.people == {"A": Person(None, 2), "B": Person(100, 3)}
    assert [problem[:24] for problem in result.problems] == ["Line 2, tooth_volume_mm3"]


def test_a_row_without_a_tag_is_named():
    result = manifest(",100,2\nB,100,3")
    assert list(result.people) == ["B"]
    assert result.problems == ["Line 2: the casualty is missing."]


@pytest.mark.parametrize("tag", ["unknown", "N/A", "ditto", "1.23E+11"])
def test_no_scans_are_gathered_under_a_placeholder_or_a_rounded_tag(tag):
    result = manifest(f"{tag},a.DSC\n{tag},b.DSC", "casualty,file")
    assert (result.people, result.owners) == ({}, {})
    assert [problem[:6] for problem in result.problems] == ["Line 2", "Line 3"]


def test_tags_that_were_kept_as_text():
    assert manifest('="007",a\n\'008,b\n9,n/a', "casualty,file").owners == {"a": "007", "b": "008"}


def test_paths_that_differ_in_case_are_one_file():
    result = manifest("A,scan.DSC\nB,Scan.dsc", "casualty,file")
    assert result.owners == {}
    assert "another casualty" in result.problems[0]


@pytest.mark.parametrize(
    ("written", "name"), [("Tooth vol (mm3)", "tooth_volume_mm3"), ("Dosis", "dose_gy"), ("Files", "file")]
)
def test_a_column_that_nearly_has_its_name_is_reported(written, name):
    assert manifest("A,100", f"casualty,{written}").problems[0].endswith(f"name it {name}.")


def test_conflicts_stay_unknown_whatever_follows():
    result = manifest("A,100,f\nA,120,g\nA,100,f\nB,90,f", "casualty,tooth_volume_mm3,file")
    assert result.people == {"A": Person(None, None), "B": Person(90, None)}
    assert result.owners == {"g": "A"}
    assert "Line 3" in result.problems[0]


def test_a_unit_is_never_guessed():
    result = manifest("A,200", "casualty,Dose (cGy)")
    assert result.people == {"A": Person(None, None)}
    assert "name it dose_gy" in result.problems[0]


@pytest.mark.parametrize("written", [("Valid", "No signal", "DISTURBED"), ("valid", "no-signal", "2.0"), "012"])
def test_labels_in_words_or_as_the_papers_classes(written):
    rows = "a\\1,{}\na\\2,{}\na\\3,{}\na\\4,".format(*written)
    assert labels(rows) == {"a/1": "valid", "a/2": "no_signal", "a/3": "disturbed"}


@pytest.mark.parametrize("row", ["b,good", "b,-1", "b,0.1", "a,disturbed", "A,disturbed", ",valid"])
def test_a_doubtful_label_is_refused_by_line(row):
    with pytest.raises(InputError, match="Line 3"):
        labels(f"a,valid\n{row}")


@pytest.mark.parametrize(
    ("path", "tag"),
    [("day/007/x_1.DSC", "007"), ("T1\\1.DSC", "T1"), ("A_7_03.DSC", "A_7"), ("scan.DSC", None), ("_1.DSC", None)],
)
def test_casualty_from_path(path, tag):
    assert casualty_from_path(path) == tag


@given(st.text('AB,;\n "#.-e019', max_size=60))
def test_any_rows_give_possible_values(rows):
    with suppress(InputError):
        for volume, dose in manifest(rows).people.values():
            assert volume is None or 5 <= volume <= 5000
            assert dose is None or dose >= 0


@pytest.mark.parametrize(
    ("listed", "found", "matches"),
    [
        (["7", "a 17", "B-02"], ["007", "A17", "b-2", "9"], {"7": "007", "a 17": "A17", "B-02": "b-2"}),
        (["007", "000"], ["7", "0"], {"007": "7", "000": "0"}),
        (
            ["9.0", "A\u20133", "\uff22\uff12"],
            ["009", "A-3", "B2"],
            {"9.0": "009", "A\u20133": "A-3", "\uff22\uff12": "B2"},
        ),
        (["7"], ["07", "007"], {}),
        (["7", "007"], ["007"], {"007": "007"}),
        (["70", "101", "1 23", "1.05"], ["7", "11", "12 3", "1.5"], {}),
    ],
)
def test_only_unambiguous_spellings_of_a_tag_are_matched(listed, found, matches):
    assert match_tags(listed, found) == matches
