from apps.jobs import runner
from apps.jobs.models import Job, JobState


def run_queued_jobs():
    """Does in this process what a worker would."""
    while job := Job.objects.filter(state=JobState.QUEUED, postponed_until=None).order_by("pk").first():
        runner.run(job.pk)


def finish(client, response, state="succeeded"):
    """Runs the job that a response names, checks how it ended, and returns the response's body."""
    assert response.status_code in (200, 202), response.content
    run_queued_jobs()
    job = client.get(f"/api/v1/jobs/{response.json()['job']}/").json()
    assert job["state"] == state, job
    return response.json() | {"error": job["error"], "message": job["message"]}
