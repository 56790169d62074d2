import pytest

from apps.triage.science.decision import STRADDLES
from apps.triage.science.simulator import Person
from apps.triage.science.station import advice
from tests.triage.science.support import scans_of, triage


@pytest.mark.parametrize(
    ("person", "scans", "kind", "wanted"),
    [
        (Person(0.0), 12, "enough", 0),
        (Person(6.0), 12, "enough", 0),
        (Person(6.0), 3, "more", 2),
        (Person(6.0, seating=0.0), 8, "reseat", 5),
        (Person(2.4, seating=0.5), 12, "reseat", 5),
        (Person(3.4, seating=0.5), 12, "reseat", 5),
        (Person(2.0, native=1.45, seating=0.5), 22, "reseat", 5),
    ],
)
def test_advice_on_a_sitting(dosimeter, person, scans, kind, wanted):
    result = triage(dosimeter, dosimeter.measure(scans_of(person, scans)))
    given = advice(result.decision, result.reasons, result.scans_valid, scans, result.dose_gy, result.high_gy, 2.0)
    assert (given.kind, given.scans_wanted) == (kind, wanted)


def test_more_scans_are_asked_for_only_if_they_could_clear_the_person():
    assert advice("borderline", [STRADDLES], 5, 5, 1.2, 2.2, 2.0).text == "4 more scans"
    assert "clinician" in advice("borderline", [STRADDLES], 5, 5, 1.9, 2.9, 2.0).text
    assert advice("borderline", [STRADDLES], 40, 40, 1.2, 2.2, 2.0).kind == "enough"


def test_scans_that_got_no_dose_are_not_blamed_on_the_seating():
    assert advice("not_measured", ["the microwave frequency is unknown"], 0, 9, None, None, 2.0).kind == "more"
