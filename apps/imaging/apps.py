from django.apps import AppConfig


class ImagingConfig(AppConfig):
    name = "apps.imaging"

    def ready(self) -> None:
        from apps.imaging.models import PseudoCt, Series
        from apps.imaging.services import patient_data
        from apps.patients import holdings, sections

        series = Series.objects.order_by("-pk")
        pseudo_cts = PseudoCt.objects.select_related("model", "series").order_by("-pk")
        holdings.register(patient_data)
        sections.register(
            "Images", "imaging/series_table.html", lambda user, patient: series.visible_to(user).filter(patient=patient)
        )
        sections.register(
            "Pseudo-CTs",
            "imaging/pseudo_ct_list.html",
            lambda user, patient: pseudo_cts.visible_to(user).filter(series__patient=patient),
        )
