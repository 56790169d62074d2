import pytest
from django.core.exceptions import PermissionDenied

from apps.accounts.idling import ACTIVE_AT
from apps.accounts.sockets import user_of_socket
from tests.driver import Driver


def let_pass(client, minutes):
    session = client.session
    session[ACTIVE_AT] -= minutes * 60
    session.save()


def socket_user(client):
    cookie = f"sessionid={client.session.session_key}".encode()
    return user_of_socket({"headers": [(b"host", b"localhost"), (b"origin", b"http://localhost"), (b"cookie", cookie)]})


def test_background_refreshes_are_not_activity(member):
    let_pass(member, 40)
    assert member.get("/jobs/", headers={"HX-Request": "true"}).status_code == 200
    let_pass(member, 40)
    with pytest.raises(PermissionDenied):
        socket_user(member)
    assert "signed out after 60 minutes" in member.get("/jobs/", follow=True).text
    assert member.get("/api/v1/me/").status_code == 401


def test_an_upload_and_a_replay_are_activity(member):
    part = Driver(member).create("parts", name="scans.zip", size=10)
    let_pass(member, 40)
    assert (
        member.put(f"/api/v1/parts/{part}/?offset=0", b"1", content_type="application/octet-stream").status_code == 200
    )
    let_pass(member, 40)
    assert socket_user(member) == member.user
    let_pass(member, 40)
    assert member.get("/jobs/").status_code == 200


def test_idle_sign_out_can_be_turned_off(member, settings):
    settings.IDLE_MINUTES = 0
    let_pass(member, 1000)
    assert member.get("/jobs/").status_code == 200
