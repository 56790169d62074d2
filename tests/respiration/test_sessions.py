import pytest

from apps.accounts.models import Role
from tests.respiration.clinic import breathing

HEADERLESS = "".join(f"{step / 10 + 5} 1 {abs(step % 40 - 20)} 3\n" for step in range(300)).encode()


def test_a_trace_comes_back_as_it_was_sent(clinic):
    content = breathing()
    session = clinic.upload(content)["id"]
    assert clinic.download(f"respiratory-sessions/{session}/trace.csv") == content
    assert clinic.get(f"respiratory-sessions/{session}/")["summary"]["rate_hz"] == pytest.approx(10, rel=0.05)
    assert "trace.csv" in clinic.client.get(f"/patients/{clinic.patient}/").text


def test_an_ambiguous_file_is_previewed_and_read_once_the_question_is_answered(clinic):
    refused = clinic.upload(HEADERLESS, "failed")
    route = f"respiratory-sessions/{refused['id']}/"
    assert sorted(refused["error"]["needs"]) == ["axes", "unit"]
    assert len(clinic.client.get(f"/breathing/{route}").context["previews"]) == 4
    assert clinic.client.get(f"/api/v1/{route}trace.csv").status_code == 409
    assert clinic.post("forecasts/", session=refused["id"], horizon_ms=300).status_code == 409

    clinic.run(f"{route}reread/", axes="time,lr,si,ap", unit="cm")
    assert clinic.rows(f"{route}trace.csv")[2] == {"time_s": "0.2", "si_mm": "180.0", "ap_mm": "30.0", "lr_mm": "10.0"}


def test_a_session_that_a_forecast_rests_on_is_not_read_again(clinic):
    session = clinic.session()
    clinic.forecast(session, method="no_prediction")
    assert clinic.post(f"respiratory-sessions/{session}/reread/", unit="cm").status_code == 409


def test_two_files_are_refused(clinic):
    files = {"one.csv": breathing(), "two.csv": breathing()}
    assert clinic.post("respiratory-sessions/", files, patient=clinic.patient).status_code == 400


def test_a_clinician_or_another_team_cannot_add_a_session(clinic, client_for, team, other_team):
    for client, status in ((client_for(team, Role.CLINICIAN), 403), (client_for(other_team), 400)):
        clinic.client = client
        assert (
            clinic.post("respiratory-sessions/", {"a.csv": breathing()}, patient=clinic.patient).status_code == status
        )


def test_lost_track_is_exported_as_a_gap(clinic):
    rows = "".join(f"{step / 10},{abs(step % 40 - 20)},{int(step not in (5, 6))}\n" for step in range(300))
    session = clinic.upload(f"time_s,amplitude_mm,valid\n{rows}".encode())["id"]
    assert [row["time_s"] for row in clinic.rows(f"respiratory-sessions/{session}/trace.csv")[3:6]] == [
        "0.3",
        "0.4",
        "0.7",
    ]
