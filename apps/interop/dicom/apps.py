from django.apps import AppConfig


class DicomConfig(AppConfig):
    name = "apps.interop.dicom"
