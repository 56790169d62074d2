from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from apps.accounts.models import Role
from apps.jobs.kinds import KINDS
from apps.jobs.models import Job
from apps.jobs.runner import failure

METRICS = "/api/v1/metrics/"


def test_metrics_count_queues_times_and_failures_without_personal_data(member, team):
    kind = next(name for name, kind in KINDS.items() if kind.queue == "triage")
    now = timezone.now()
    succeeded = [{"state": "succeeded", "started_at": now, "finished_at": now + timedelta(seconds=s)} for s in (2, 40)]
    for fields in ({}, {}, *succeeded, failure("refused", "Müller"), failure("refused", "Meier")):
        Job.objects.create(team=team, created_by=member.user, kind=kind, title="Müller", **fields)

    text = member.get(METRICS).text

    families = text_string_to_metric_families(text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert (values["radweb_queue_depth", "triage"], values["radweb_queue_depth", "bulk"]) == (2, 0)
    assert values["radweb_jobs_failed", "refused", kind] == 2
    assert [values["radweb_job_duration_seconds_bucket", kind, bound] for bound in ("1.0", "2.5", "+Inf")] == [0, 1, 2]
    assert values["radweb_job_duration_seconds_sum", kind] == 42
    assert "Müller" not in text


def test_metrics_are_for_administrators(client_for, team):
    assert client_for(team, Role.OPERATOR).get(METRICS).status_code == 403
