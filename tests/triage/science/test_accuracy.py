"""Small versions of the accuracy benchmark, with room for their sampling error."""

from apps.triage.science.calibrate import calibrate
from apps.triage.science.dosimeter import Dosimeter
from apps.triage.science.simulator import Instrument, incident_sittings
from tests.benchmarks.triage_accuracy import figures, run
from tests.triage.science.support import Case, outside_instrument


def shares(dosimeter, cases):
    return {name: total / count for name, (total, count) in figures(run(dosimeter, cases)).items()}


def test_a_simulated_incident_meets_the_targets(dosimeter, paper):
    cases = [Case.of(sitting) for _, sitting in incident_sittings(Instrument(), seed=7, people=600)]
    default, published = shares(dosimeter, cases), shares(paper, cases)
    assert default["Screening"] >= 0.99 > published["Screening"] > 0.85
    assert default["Relative error, 1 Gy and up"] < 0.12
    assert published["Relative error, 1 Gy and up"] < 0.17
    assert default["Cleared at 2 Gy or more"] == published["Cleared at 2 Gy or more"] == 0
    assert default["Cleared under 1 Gy"] >= 0.98
    assert default["Not measured"] <= 0.08
    assert min(default["Coverage"], default["Coverage, exposed"]) >= 0.92


def test_an_instrument_from_another_simulator_works(shared_data):
    teeth, cases = outside_instrument(shared_data / "epr" / "second-instrument")
    default = shares(Dosimeter(calibrate(teeth).arrays), cases)
    assert default["Screening"] >= 0.99
    assert default["Relative error, 1 Gy and up"] < 0.14
    assert default["Cleared at 2 Gy or more"] == 0
    assert default["Cleared under 1 Gy"] >= 0.98
    assert default["Not measured"] <= 0.08
    assert default["Coverage"] >= 0.92
