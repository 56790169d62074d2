import sys
from functools import partial

import pytest
from django.core.exceptions import ImproperlyConfigured

from radweb import cli, environment

minutes = partial(environment.number, "SETTING", 60)
seconds = partial(environment.number, "SETTING", 30.0)
switch = partial(environment.switch, "SETTING")


@pytest.mark.parametrize(
    ("name", "text", "read", "value"),
    [
        ("SETTING", "", minutes, 60),
        ("SETTING", "0", minutes, 0),
        ("SETTING", "0.5", seconds, 0.5),
        ("SETTING", "1", switch, True),
        ("SETTING", "", switch, False),
        ("RADWEB_ALLOWED_HOSTS", "a.example, b.example,", environment.allowed_hosts, ["a.example", "b.example"]),
        ("RADWEB_TIME_ZONE", "Asia/Shanghai", environment.time_zone, "Asia/Shanghai"),
    ],
)
def test_a_setting_is_read(monkeypatch, name, text, read, value):
    monkeypatch.setenv(name, text)
    assert read() == value


@pytest.mark.parametrize(
    ("name", "text", "read"),
    [
        ("SETTING", "1h", minutes),
        ("SETTING", "-1", minutes),
        ("SETTING", "nan", seconds),
        ("SETTING", "true", switch),
        ("RADWEB_TIME_ZONE", "Berlin", environment.time_zone),
        ("RADWEB_TIME_ZONE", "Europe", environment.time_zone),
        ("DATABASE_URL", "postgresql://ann:hidden@localhost", environment.database_connection),
        ("DATABASE_URL", "mysql://ann:hidden@localhost/radweb", environment.database_connection),
    ],
)
def test_a_wrong_setting_is_refused_by_name(monkeypatch, name, text, read):
    monkeypatch.setenv(name, text)
    with pytest.raises(ImproperlyConfigured, match=name) as refusal:
        read()
    assert "hidden" not in str(refusal.value)


def test_the_command_shows_a_wrong_setting_without_a_traceback(monkeypatch, capsys):
    monkeypatch.setenv("SETTING", "1h")
    monkeypatch.setattr("radweb.local.launch.load_django", minutes)
    monkeypatch.setattr(sys, "argv", ["radweb", "setup"])
    with pytest.raises(SystemExit, match="1"):
        cli.main()
    assert capsys.readouterr().err.startswith("radweb: SETTING must be a whole number")
