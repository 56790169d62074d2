import logging

import pytest
from django.db import DatabaseError, connection, transaction

from apps.accounts.models import Team
from apps.jobs import views
from radweb.logs import DiscreetFormatter

NAME = "Müller"


@pytest.fixture
def log(caplog):
    return lambda: "\n".join(map(DiscreetFormatter().format, caplog.records))


def test_a_failed_request_logs_its_route_and_traceback_but_no_value(member, monkeypatch, log):
    def fail():
        try:
            int(NAME)
        except ValueError as error:
            raise RuntimeError(NAME) from error

    monkeypatch.setattr(views, "living_workers", fail)
    member.raise_request_exception = False

    assert member.get("/jobs/", {"name": NAME}, headers={"Authorization": "Bearer hush"}).status_code == 500
    assert all(part in log() for part in ("500 at /jobs/", "in fail", "ValueError", "RuntimeError"))
    assert not any(part in log() for part in ("ller", "hush"))


def test_a_database_error_logs_its_code_and_constraint_but_no_value(db, log):
    Team.objects.create(name=NAME)
    for statement in ("INSERT INTO accounts_team (name) VALUES (%s)", "SELECT %s::int"):
        with pytest.raises(DatabaseError, match=NAME) as raised, transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement, [NAME])
        logging.getLogger("apps.core.api").warning("It failed: %s", raised.value, exc_info=raised.value)

    assert "IntegrityError 23505 accounts_team accounts_team_name_key" in log()
    assert "DataError 22P02" in log()
    assert NAME not in log()


def test_libraries_log_no_value(log):
    logging.getLogger("pydicom").warning(f"Invalid value {NAME}")
    logging.getLogger("celery.app.trace").error("Task raised %(exc)s", {"exc": f"KeyError({NAME})"})
    logging.getLogger("uvicorn.error").error("WebSocket %s %d", f"/ws/?name={NAME}", 403)
    logging.getLogger("py.warnings").warning(f"values.py:3: UserWarning: {NAME}")

    assert all(part in log() for part in ("pydicom", "Task raised", "403", "values.py:3: UserWarning"))
    assert NAME not in log()
