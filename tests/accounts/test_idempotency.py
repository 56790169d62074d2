from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone
from rest_framework.test import APIClient

from apps.accounts.idempotency import KEPT_FOR
from apps.accounts.models import Receipt, Token
from apps.triage.models import Incident, ScanUpload
from tests.driver import Driver, as_files


def post(client, route, **fields):
    return client.post(f"/api/v1/{route}/", fields, headers={"Idempotency-Key": "a-key"})


def test_a_repeat_gets_the_first_answer_until_the_key_is_forgotten(member):
    first, again = (post(member, "incidents", name="Harbour") for _ in range(2))
    assert (again.status_code, again.json(), again["Idempotent-Replayed"]) == (201, first.json(), "true")
    assert "Harbour" not in str(Receipt.objects.values())
    Receipt.objects.update(created_at=timezone.now() - KEPT_FOR)
    assert post(member, "incidents", name="Quay").status_code == 201


def test_a_key_serves_one_request_of_one_user(member, client_for, team):
    post(member, "incidents", name="Harbour")
    for reuse in (post(member, "incidents", name="Quay"), post(member, "instruments", name="Harbour")):
        assert (reuse.status_code, reuse.json()["code"]) == (422, "idempotency_key_reused")
    assert post(client_for(team), "incidents", name="Quay").status_code == 201


def test_a_refusal_leaves_the_key_free(member):
    assert post(member, "incidents").status_code == 400
    assert post(member, "incidents", name="Harbour").status_code == 201


def test_files_are_compared_by_content(member):
    incident, instrument = (Driver(member).create(route, name="A") for route in ("incidents", "instruments"))
    answers = [
        post(member, f"incidents/{incident}/uploads", instrument=instrument, files=as_files({"a.csv": content}))
        for content in (b"1", b"1", b"2")
    ]
    assert [answer.status_code for answer in answers] == [202, 202, 422]
    assert ScanUpload.objects.count() == 1


def test_a_replay_holds_no_secret(member):
    first, again = (post(member, "tokens", name="Laptop").json() for _ in range(2))
    assert first["token"]
    assert again == first | {"token": None}
    assert Token.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_simultaneous_repeats_create_one_row(member):
    start = Barrier(4)

    def create(_):
        client = APIClient()
        client.force_authenticate(member.user)
        start.wait()
        try:
            return post(client, "incidents", name="Harbour").json()["id"]
        finally:
            connection.close()

    with ThreadPoolExecutor(start.parties) as pool:
        assert set(pool.map(create, range(start.parties))) == {Incident.objects.get().pk}
