from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.utils import timezone

from apps.accounts.models import Role
from apps.core.errors import InputError
from apps.core.locks import Lock
from apps.jobs import kinds, recovery, runner, services
from apps.jobs.models import Job, JobState, Queue, Worker


@pytest.fixture
def enqueue(member, team, monkeypatch):
    def make(work):
        monkeypatch.setitem(kinds.KINDS, "test", kinds.Kind("test", Queue.TRIAGE, (Role.OPERATOR,), work))
        return services.enqueue(member.user, team.pk, "test", title="Test", page="/")

    return make


@pytest.fixture
def other_session(db):
    parameters = connection.get_connection_params()
    with psycopg.connect(**{name: parameters[name] for name in ("dbname", "host", "user")}, autocommit=True) as session:
        yield session


def state_of(client, job):
    return client.get(f"/api/v1/jobs/{job.pk}/").json()


def raising(error):
    def work(progress):
        raise error

    return work


def test_repeated_messages_run_a_job_once(enqueue, member):
    runs = []
    job = enqueue(lambda progress: runs.append(1) or "Done.")
    for _ in range(5):
        runner.run(job.pk)
    assert runs == [1]
    assert state_of(member, job).items() >= {"state": "succeeded", "progress": 1, "message": "Done."}.items()


def test_a_refusal_names_the_fields_that_it_needs(enqueue, member):
    job = enqueue(raising(InputError("Which unit?", ["unit"])))
    runner.run(job.pk)
    assert state_of(member, job)["error"] == {"code": "refused", "detail": "Which unit?", "needs": ["unit"]}


def test_a_crash_is_told_from_a_refusal_and_shows_no_internals(enqueue, member):
    job = enqueue(raising(KeyError("private value")))
    runner.run(job.pk)
    error = state_of(member, job)["error"]
    assert error["code"] == "crashed"
    assert "private value" not in error["detail"]


def test_a_queued_job_that_is_cancelled_runs_only_after_a_retry(enqueue, member):
    runs = []
    job = enqueue(lambda progress: runs.append(1) or "")
    assert member.post(f"/api/v1/jobs/{job.pk}/cancel/").json()["state"] == "cancelled"
    runner.run(job.pk)
    assert runs == []
    assert member.post(f"/api/v1/jobs/{job.pk}/retry/").json()["state"] == "queued"
    runner.run(job.pk)
    assert runs == [1]
    assert member.post(f"/api/v1/jobs/{job.pk}/retry/").status_code == 409
    assert member.post(f"/api/v1/jobs/{job.pk}/cancel/").status_code == 409


def test_a_running_job_stops_at_its_next_report(enqueue, member, monkeypatch):
    monkeypatch.setattr(kinds, "SECONDS_BETWEEN_REPORTS", 0)

    def work(progress):
        progress(0.25, "Begun")
        member.post(f"/api/v1/jobs/{job.pk}/cancel/")
        progress(0.5, "Too far")

    job = enqueue(work)
    runner.run(job.pk)
    assert state_of(member, job).items() >= {"state": "cancelled", "progress": 0.25}.items()


def test_a_role_that_could_not_start_a_job_cannot_cancel_it(enqueue, client_for, team):
    job = enqueue(lambda progress: "")
    assert client_for(team, Role.CLINICIAN).post(f"/api/v1/jobs/{job.pk}/cancel/").status_code == 403


def test_a_job_is_recovered_only_once_its_worker_is_gone(enqueue, member, other_session):
    job = enqueue(lambda progress: "")
    Job.objects.update(state=JobState.RUNNING)
    other_session.execute("SELECT pg_advisory_lock(%s, %s)", [Lock.JOB.value, job.pk])
    recovery.sweep(Queue.TRIAGE)
    assert state_of(member, job)["state"] == "running"
    other_session.execute("SELECT pg_advisory_unlock_all()")
    recovery.sweep(Queue.TRIAGE)
    assert state_of(member, job)["state"] == "queued"


def test_a_job_that_keeps_killing_its_worker_gives_up(enqueue, member):
    job = enqueue(lambda progress: "")
    for _ in range(recovery.MOST_INTERRUPTIONS):
        assert Job.objects.filter(state=JobState.QUEUED).update(state=JobState.RUNNING)
        recovery.sweep(Queue.TRIAGE)
    assert state_of(member, job)["error"]["code"] == "interrupted"


def test_a_lost_message_is_sent_again_but_not_at_every_sweep(enqueue, django_capture_on_commit_callbacks):
    enqueue(lambda progress: "")
    long_ago = timezone.now() - timedelta(seconds=15)
    Job.objects.update(created_at=long_ago, announced_at=long_ago)
    with django_capture_on_commit_callbacks() as messages:
        recovery.sweep(Queue.TRIAGE)
        recovery.sweep(Queue.TRIAGE)
    assert len(messages) == 1


def test_health_needs_a_living_worker_for_each_queue(client, member, other_session):
    workers = [Worker.objects.create(name="worker", queue=queue) for queue in Queue]
    assert client.get("/healthz").json()["missing"] == [
        "analysis worker",
        "bulk worker",
        "training worker",
        "triage worker",
    ]
    assert "No triage worker answers" in member.get("/jobs/").text
    for worker in workers:
        other_session.execute("SELECT pg_advisory_lock(%s, %s)", [Lock.WORKER.value, worker.pk])
    assert client.get("/healthz").status_code == 200
    Worker.objects.filter(queue=Queue.TRIAGE).update(seen_at=timezone.now() - timedelta(minutes=1))
    assert client.get("/healthz").status_code == 503
