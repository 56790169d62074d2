import numpy as np
import pytest

from apps.respiration.science.simulator import simulate, simulate_pair
from apps.respiration.science.trace import Trace
from radweb.demo.respiration import as_csv
from tests.respiration.clinic import breathing


def test_predictions_cover_the_test_part_and_beat_no_prediction(clinic):
    session = clinic.session()
    forecast = clinic.forecast(session)
    trace, rows = (
        clinic.rows(f"respiratory-sessions/{session}/trace.csv"),
        clinic.rows(f"forecasts/{forecast['id']}/predictions.csv"),
    )
    assert list(rows[0])[:6] == ["issued_s", "target_s", "si_mm", "ap_mm", "lr_mm", "radius_mm"]
    assert [row["issued_s"] for row in rows] == [row["time_s"] for row in trace[int(0.8 * len(trace)) :]]
    assert float(rows[0]["target_s"]) == pytest.approx(float(rows[0]["issued_s"]) + 0.3)
    assert forecast["metrics"]["reduction"] > 0.2
    assert clinic.client.get(f"/breathing/forecasts/{forecast['id']}/").context["path_plot"]


def test_a_comparison_has_a_row_for_each_method_and_horizon(clinic):
    choices = {"methods": ["no_prediction", "autoregression"], "horizons_ms": [450, 150]}
    comparison = clinic.run("forecast-comparisons/", session=clinic.session(axes=1), **choices)["id"]
    rows = clinic.rows(f"forecast-comparisons/{comparison}/table.csv")
    assert [(row["method"], float(row["horizon_ms"])) for row in rows] == [
        (method, horizon) for horizon in (150, 450) for method in choices["methods"]
    ]
    assert float(rows[0]["reduction"]) == pytest.approx(0, abs=1e-6)
    assert clinic.client.get(f"/breathing/forecast-comparisons/{comparison}/").text.count("Lowest") == 2


def test_a_model_is_tested_on_another_session_but_not_on_what_it_saw(clinic):
    seen, other = clinic.session(1), clinic.session(2)
    base = clinic.run("forecast-models/", sessions=[seen], method="autoregression")["id"]
    assert clinic.forecast(other, model=base, fit_fraction=0)["method"] == "autoregression"

    tuned = clinic.run("forecast-models/", sessions=[other], base=base)["id"]
    assert clinic.post("forecasts/", session=seen, horizon_ms=300, model=tuned, fit_fraction=0.5).status_code == 400
    copy = clinic.session(1)
    assert clinic.post("forecasts/", session=copy, horizon_ms=300, model=tuned, fit_fraction=0).status_code == 400
    assert clinic.forecast(seen, model=tuned, method=None)["metrics"]["samples"]
    assert clinic.post("forecasts/", session=seen, horizon_ms=300, model=tuned, method="svr").status_code == 400


def test_a_model_of_several_patients_is_scored_on_one_left_out(clinic):
    sessions = [clinic.session(1), clinic.session(2, patient=clinic.new_patient("P2"))]
    model = clinic.run("forecast-models/", sessions=sessions, method="autoregression")["id"]
    metrics = clinic.get(f"models/{model}/")["metrics"]
    assert [row["session"] for row in metrics["later_part"]] == sessions
    assert [row["session"] for row in metrics["unseen_patient"]] == sessions[1:]
    assert "left out" in clinic.client.get(f"/breathing/forecast-models/{model}/").text


def test_a_model_of_simulated_breathing_serves_no_real_session(clinic):
    model = clinic.run("forecast-models/", sessions=[clinic.session(simulated=True)], method="autoregression")["id"]
    assert clinic.post("forecasts/", session=clinic.session(2), horizon_ms=300, model=model).status_code == 409


def test_the_tumour_is_forecast_from_a_surrogate_of_the_same_patient(clinic):
    external = simulate(seed=1, seconds=90, rate_hz=10, axes=1)
    internal = Trace(external.time_s, external.position * np.array([2, 0.5, -0.2]) + 7, external.tracked)
    session, surrogate = (clinic.upload(as_csv(trace))["id"] for trace in (internal, external))
    assert clinic.forecast(session, surrogate=surrogate)["metrics"]["reduction"] > 0.2
    stranger = clinic.session(patient=clinic.new_patient("P2"))
    assert clinic.post("forecasts/", session=session, horizon_ms=300, surrogate=stranger).status_code == 400


@pytest.mark.parametrize("horizon_ms", [49, 1001, "nan"])
def test_a_horizon_out_of_range_is_refused(clinic, horizon_ms):
    assert "horizon_ms" in clinic.post("forecasts/", session=1, horizon_ms=horizon_ms).json()["fields"]


def test_a_surrogate_that_starts_with_empty_rows_keeps_its_clock(clinic):
    internal, external = simulate_pair(seed=1, seconds=90, rate_hz=10)
    session, whole = (clinic.upload(as_csv(trace))["id"] for trace in (internal, external))
    external.position[:10] = np.nan
    late = clinic.upload(as_csv(external))["id"]
    errors = [clinic.forecast(session, surrogate=each)["metrics"]["mae_3d_mm"] for each in (whole, late)]
    assert errors[1] == pytest.approx(errors[0], rel=0.1)


def test_a_session_too_short_to_test_on_fails_no_training(clinic):
    sessions = [clinic.session(), clinic.upload(breathing(2, seconds=1.2))["id"]]
    model = clinic.run("forecast-models/", sessions=sessions, method="autoregression")["id"]
    assert [row["session"] for row in clinic.get(f"models/{model}/")["metrics"]["later_part"]] == sessions[:1]
