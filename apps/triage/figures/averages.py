"""A casualty's average spectrum under each calibration, for their page and their report."""

from typing import Any

from apps.triage.figures import plots
from apps.triage.models import Calibration, Casualty
from apps.triage.science.vocabulary import Label
from apps.triage.services.measuring import dosimeter_of
from apps.triage.services.recordings import spectra_of

MOST_SCANS_IN_AVERAGE = 500


def averages_of(casualty: Casualty) -> list[dict[str, Any]]:
    averages = []
    for calibration in (
        Calibration.objects.filter(pk__in=casualty.calibrations).defer("metrics", "proposed_labels").order_by("pk")
    ):
        valid = casualty.scans.filter(calibration=calibration, label=Label.VALID.value).prefetch_related("upload")
        if spectra := spectra_of(list(valid.order_by("-pk")[:MOST_SCANS_IN_AVERAGE])):
            figure = plots.average_with_fit(dosimeter_of(calibration).average_and_fit(spectra))
            averages.append({"calibration": calibration, "scans": len(spectra), "figure": figure})
    return averages
