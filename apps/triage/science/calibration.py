"""Everything that a calibration learns, as stored."""

from dataclasses import dataclass

from apps.triage.science.acquisition import Acquisition
from apps.triage.science.paper import Paper
from apps.triage.science.screening import Screen
from apps.triage.science.template import Template
from apps.triage.science.uncertainty import Errors
from apps.triage.science.volume import Volumes


@dataclass(frozen=True)
class Calibration:
    acquisition: Acquisition
    volumes: Volumes
    max_dose_gy: float
    template: Template
    screen: Screen
    template_errors: Errors
    paper: Paper
    paper_errors: Errors
