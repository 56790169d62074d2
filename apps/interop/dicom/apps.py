from django.apps import AppConfig


class DicomConfig(AppConfig):
    name = "apps.interop.dicom"

    def ready(self) -> None:
        from apps.interop.dicom.services import patient_data
        from apps.patients import holdings

        holdings.register(patient_data)
