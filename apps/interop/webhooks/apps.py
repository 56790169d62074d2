from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "apps.interop.webhooks"

    def ready(self) -> None:
        from apps.interop.webhooks import outbox
        from apps.jobs.signals import job_finished
        from apps.triage.services.results import decisions_changed

        job_finished.connect(outbox.note_finished_job)
        decisions_changed.connect(outbox.note_changed_decisions)
