from django.apps import AppConfig


class TriageConfig(AppConfig):
    name = "apps.triage"

    def ready(self) -> None:
        from apps.patients import holdings, sections
        from apps.triage.models import Casualty
        from apps.triage.services import patient_data

        holdings.register(patient_data)
        sections.register(
            "Tooth doses",
            "triage/patient_section.html",
            lambda user, patient: Casualty.objects.visible_to(user).filter(patient=patient).select_related("incident"),
        )
