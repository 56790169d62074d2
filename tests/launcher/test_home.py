import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.conninfo import conninfo_to_dict

from radweb import home
from radweb.local.address import Address


@pytest.fixture(autouse=True)
def unconfigured(monkeypatch, tmp_path):
    monkeypatch.setenv("RADWEB_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("RADWEB_SECRET_KEY")
    monkeypatch.delenv("CELERY_BROKER_URL")


def test_racing_first_calls_agree_on_one_private_secret_key():
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: home.secret_key(), range(8)))

    [key_file] = home.home().iterdir()
    assert keys == {key_file.read_text()}
    assert len(keys.pop()) >= 50
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600


def test_the_environment_selects_outside_services_and_nothing_is_written(monkeypatch):
    monkeypatch.setenv("RADWEB_SECRET_KEY", "chosen")
    monkeypatch.setenv("DATABASE_URL", "postgresql://localhost/radweb")
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://localhost")

    assert home.secret_key() == "chosen"
    assert home.database_url() == "postgresql://localhost/radweb"
    assert home.broker_url() == "redis://localhost"
    assert not home.home().exists()


@pytest.mark.parametrize("folder", ["/srv/radweb", "/srv/a,b", "/srv/50% & more", "/srv/剂量", "/srv/" + "x" * 200])
def test_any_home_gives_one_socket_path_that_fits(monkeypatch, folder):
    monkeypatch.setenv("RADWEB_HOME", folder)

    host = conninfo_to_dict(home.database_url())["host"]

    assert host == str(home.socket_folder())
    assert "," not in host
    assert len(f"{host}/.s.PGSQL.5432".encode()) <= 103


@pytest.mark.parametrize(
    ("host", "url", "allowed"),
    [
        ("127.0.0.2", "http://127.0.0.2:8000", "127.0.0.2"),
        ("::1", "http://[::1]:8000", "[::1]"),
        ("0.0.0.0", "http://127.0.0.1:8000", "*"),
    ],
)
def test_an_address_names_its_url_and_allowed_host(host, url, allowed):
    address = Address(host, 8000)

    assert (address.url, address.allowed_host) == (url, allowed)
