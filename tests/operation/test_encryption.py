import socket
import ssl
import stat
from dataclasses import replace

import httpx
import pytest

from radweb.local.encryption import certificate_for
from radweb.local.errors import LaunchError
from radweb.local.listening import ListeningOptions, prepare_address
from tests.services import RunningRadweb, wait_until


@pytest.fixture
def empty_home(monkeypatch, tmp_path):
    monkeypatch.setenv("RADWEB_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("RADWEB_ALLOWED_HOSTS", raising=False)
    return tmp_path / "home"


def test_only_loopback_is_plain_unless_asked(empty_home):
    assert [certificate_for(host) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    assert certificate_for("0.0.0.0", https=False) is None
    assert "127.0.0.1" in certificate_for("0.0.0.0").names


def test_the_certificate_is_kept_until_it_lacks_the_host(empty_home):
    certificate = certificate_for("laptop.example")
    first = certificate.fingerprint

    assert stat.S_IMODE(certificate.key_file.stat().st_mode) == 0o600
    assert certificate_for("laptop.example").fingerprint == certificate_for("0.0.0.0").fingerprint == first
    assert "tent.example" in certificate_for("tent.example").names


def test_a_start_that_cannot_listen_keeps_the_certificate(empty_home):
    certificate = certificate_for("laptop.example")
    first = certificate.fingerprint

    with socket.create_server(("127.0.0.2", 0)) as taken, pytest.raises(LaunchError, match="in use"):
        prepare_address(ListeningOptions(*taken.getsockname(), https=True))

    assert certificate.fingerprint == first


def test_an_own_certificate_needs_its_key(empty_home):
    own = certificate_for("laptop.example")

    assert certificate_for("127.0.0.1", own=own.file, own_key=own.key_file) == own
    with pytest.raises(LaunchError, match="go together"):
        certificate_for("127.0.0.1", own=own.file)
    with pytest.raises(LaunchError, match="unencrypted key"):
        certificate_for("127.0.0.1", own=own.file, own_key=own.file)


def test_up_encrypts_with_secure_cookies_and_the_demo_reaches_it(empty_home):
    certificate = certificate_for("127.0.0.1", https=True)
    radweb = RunningRadweb("--https", "--demo", home=empty_home)
    radweb.address = replace(radweb.address, certificate=certificate)
    trust = ssl.create_default_context(cafile=certificate.file)
    trust.verify_flags |= ssl.VERIFY_X509_STRICT

    with radweb, httpx.Client(base_url=radweb.address.url, verify=trust, trust_env=False) as client:
        page = client.get("/sign-in/")
        assert "Secure" in page.headers["Set-Cookie"]
        assert "Strict-Transport-Security" not in page.headers
        form = {
            "username": "admin",
            "password": radweb.admin_password,
            "csrfmiddlewaretoken": page.cookies["csrftoken"],
        }
        assert client.post("/sign-in/", data=form, headers={"Origin": radweb.address.url}).status_code == 302
        assert wait_until(lambda: client.get("/api/v1/instruments/").json()["results"])
        assert certificate.fingerprint in radweb.output
        assert f"--cafile {certificate.file}" in radweb.output
