"""Which calibration serves a scan, and what it makes of it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db import transaction

from apps.core.locks import Lock
from apps.learning.models import ModelState
from apps.learning.services import arrays_of
from apps.triage.models import Calibration
from apps.triage.science.dosimeter import Dosimeter
from apps.triage.science.spectrum import Spectrum

NO_CALIBRATION = "the instrument has no approved calibration: a physicist must calibrate it and approve the result"
ONLY_SIMULATED = "the instrument has only a simulated calibration: a physicist must calibrate it on real teeth"
OUT_OF_PERIOD = "no approved calibration covers the time of the scan: a physicist must extend a period or calibrate"


class Measurement(NamedTuple):
    calibration_id: int | None
    label: str
    reason: str
    features: bytes | None


def hold_inputs_still() -> None:
    """Call first in a transaction that reads calibrations or a threshold, and writes what follows from them."""
    Lock.DOSIMETRY.hold_in_transaction(0, shared=True)


@transaction.atomic
def await_stale_writers() -> None:
    """Returns once every transaction that may have read a calibration or threshold before its change has ended."""
    Lock.DOSIMETRY.hold_in_transaction(0)


@lru_cache(maxsize=32)
def dosimeter_of(calibration: Calibration) -> Dosimeter:
    return Dosimeter(arrays_of(calibration), calibration.method)


class Schedule:
    """An instrument's approved calibrations over time, for real or for simulated scans."""

    def __init__(self, instrument_id: int, simulated: bool) -> None:
        approved = Calibration.objects.filter(instrument=instrument_id, state=ModelState.APPROVED).defer(
            "metrics", "proposed_labels"
        )
        self.calibrations = [each for each in approved.order_by("version") if simulated or not each.simulated]
        if self.calibrations:
            self.why_none = OUT_OF_PERIOD
        else:
            self.why_none = ONLY_SIMULATED if approved.exists() else NO_CALIBRATION

    def choices(self, moment: datetime) -> list[Calibration]:
        """The newest that had begun by then, and after it later ones with no start, for scans that it cannot dose."""
        begun, later = [], []
        for calibration in self.calibrations:
            start = calibration.valid_from or calibration.measured_at
            if start and start <= moment:
                begun = [calibration]
            elif calibration.valid_from is None:
                later.append(calibration)
        return [each for each in begun + later if each.valid_until is None or moment <= each.valid_until]

    def measure(self, spectra: Sequence[Spectrum], moments: Sequence[datetime]) -> list[Measurement]:
        measurements = [Measurement(None, "", self.why_none, None)] * len(spectra)
        choices = {moment: self.choices(moment) for moment in set(moments)}
        waiting = list(range(len(spectra)))
        for attempt in range(len(self.calibrations)):
            served: dict[int, list[int]] = defaultdict(list)
            for index in waiting:
                if attempt < len(options := choices[moments[index]]):
                    served[options[attempt].version].append(index)
            for calibration in self.calibrations:
                if indices := served.get(calibration.version):
                    found = dosimeter_of(calibration).measure([spectra[index] for index in indices])
                    pk = calibration.pk
                    for index, label, reason, row in zip(
                        indices, found.labels, found.reasons, found.features, strict=True
                    ):
                        if label:
                            measurements[index] = Measurement(pk, label.value, reason, row.tobytes())
                        elif attempt == 0:
                            measurements[index] = Measurement(None, "", reason, None)
            waiting = [index for index in waiting if not measurements[index].label]
        return measurements
