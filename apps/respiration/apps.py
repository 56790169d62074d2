from django.apps import AppConfig


class RespirationConfig(AppConfig):
    name = "apps.respiration"

    def ready(self) -> None:
        from apps.patients import holdings, sections
        from apps.respiration.models import Session
        from apps.respiration.services import patient_data

        sessions = Session.objects.select_related("job").order_by("-pk")
        holdings.register(patient_data)
        sections.register(
            "Breathing sessions",
            "respiration/session_table.html",
            lambda user, patient: sessions.visible_to(user).filter(patient=patient),
        )
