import io
from datetime import timedelta

import pytest
from django.db.models import F
from xlsxwriter import Workbook

from apps.triage.models import Casualty, ScanUpload
from apps.triage.science.roster import read_roster
from tests.triage.station import scans_of


def import_roster(station, content, name="roster.csv", state="succeeded"):
    done = station.run(f"incidents/{station.incident}/roster/", {name: content}, state)
    return done | {"reasons": [each["reason"] for each in station.get(f"uploads/{done['id']}/")["rejected"]]}


def queue(station, name):
    return station.get(f"incidents/{station.incident}/{name}/")["results"]


def test_a_roster_is_read_as_people_save_it():
    text = "Gate 2\n\n TAG ;First name;Surname;Phone;Time to vomiting (min)\n007;Łucja;Na;+48 1;45,0\n8;;;n/a;no\n"
    roster = read_roster(text.encode("utf-16"), {})
    assert roster.people == {"007": {"name": "Łucja Na", "contact": "+48 1", "minutes_to_vomiting": 45}, "8": {}}
    assert roster.problems == []


def test_minutes_that_may_be_thousands_and_rows_that_look_like_comments_are_named():
    roster = read_roster(b"tag,minutes to vomiting\nA,1.200\n#B,30\n", {})
    assert roster.people == {}
    assert "taken for a comment" in roster.problems[0] and "could mean 1.200 or 1200" in roster.problems[1]


def test_each_bad_row_is_rejected_with_its_line(uncalibrated):
    rows = ["tag,name,minutes to vomiting", "A,One,", ",Two,", "B,,soon", "C,,-5", "A,Other,", f"D,{'x' * 201},"]
    done = import_roster(uncalibrated, "\n".join(rows).encode())
    assert [reason[:6] for reason in done["reasons"]] == [f"Line {line}" for line in range(3, 8)]
    assert {tag: row["name"] for tag, row in uncalibrated.report().items()} == {"A": "One"}
    assert "header" in import_roster(uncalibrated, b"who,where\nx,y", state="failed")["error"]["detail"]


def test_a_second_roster_adds_details_and_wipes_none(uncalibrated):
    import_roster(uncalibrated, b"tag,name,contact\n007,One,111\n008,Two,222")
    content = io.BytesIO()
    with Workbook(content) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("Tag", "Name", "Contact", "Symptoms"), (7, "", "", "rash"), (8, "Three", 3)]):
            sheet.write_row(row, 0, cells)
    done = import_roster(uncalibrated, content.getvalue(), "roster.xlsx")
    known = Casualty.objects.order_by("tag").values_list("tag", "name", "contact", "symptoms")
    assert list(known) == [("007", "One", "111", "rash"), ("008", "Two", "222", "")]
    assert "another name" in done["reasons"][0]


def test_vomiting_on_a_roster_withdraws_a_clearance(station):
    station.upload(scans_of("A1", 0))
    assert station.casualty("A1")["decision"] == "below_threshold"
    import_roster(station, b"tag,minutes_to_vomiting\nA1,40")
    assert station.casualty("A1")["decision"] == "borderline"


def test_people_move_through_the_queues(station):
    rows = b"tag,symptoms,minutes_to_vomiting\nA1,,\nA2,rash,\nA3,,90\nA4,,20\nA5,,\nA6,,\nA7,,"
    import_roster(station, rows)
    station.upload(scans_of("A5", 0) | scans_of("A6", 0, seed=1, scans=2) | scans_of("A7", 6, seed=2, scans=2))
    assert [each["casualty"] for each in queue(station, "waiting")] == ["A4", "A3", "A2", "A1"]
    again = [(each["casualty"], each["advice"]["kind"]) for each in queue(station, "measure-again")]
    assert again == [("A7", "more"), ("A6", "more")]

    assert [(each["people_per_hour"], each["scans_per_hour"]) for each in queue(station, "stations")] == [(3, 20)]
    ScanUpload.objects.update(created_at=F("created_at") - timedelta(hours=2))
    assert [each["people_per_hour"] for each in queue(station, "stations")] == [0]


@pytest.mark.parametrize("name", ["waiting", "measure-again"])
def test_a_queue_takes_few_queries(uncalibrated, django_assert_max_num_queries, name):
    people = (Casualty(incident_id=uncalibrated.incident, tag=n, scans_total=n % 2) for n in range(60))
    Casualty.objects.bulk_create(people)
    with django_assert_max_num_queries(10):
        assert len(queue(uncalibrated, name)) == 30
