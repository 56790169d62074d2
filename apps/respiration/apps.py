from django.apps import AppConfig


class RespirationConfig(AppConfig):
    name = "apps.respiration"

    def ready(self) -> None:
        from apps.patients import sections
        from apps.respiration.models import Session

        sessions = Session.objects.select_related("job").order_by("-pk")
        sections.register(
            "Breathing sessions",
            "respiration/session_table.html",
            lambda user, patient: sessions.visible_to(user).filter(patient=patient),
        )
