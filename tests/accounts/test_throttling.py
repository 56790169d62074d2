from tests.driver import Driver


def test_a_runaway_user_is_slowed_but_still_reports_an_emergency(member, client_for, team, settings):
    settings.REQUESTS_PER_MINUTE = 2
    answers = [member.get("/api/v1/patients/") for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert answers[-1].json()["code"] == "throttled"
    assert 0 < int(answers[-1]["Retry-After"]) <= 30
    assert client_for(team).get("/api/v1/patients/").status_code == 200

    api = Driver(member)
    incident, instrument = api.create("incidents", name="Harbour"), api.create("instruments", name="Van")
    api.create("parts", name="scans.zip", size=10)
    upload = api.post(f"incidents/{incident}/uploads/", {"a.csv": b"1"}, instrument=instrument).json()
    for route in (f"jobs/{upload['job']}/", f"uploads/{upload['id']}/", "casualties/", "scans/"):
        assert member.get(f"/api/v1/{route}").status_code == 200
