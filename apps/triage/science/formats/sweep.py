"""What every format shares: field axes, stored samples, and the checks on both."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.spectrum import Spectrum

MT_PER_UNIT = {"mt": 1.0, "millitesla": 1.0, "g": 0.1, "gs": 0.1, "gauss": 0.1, "kg": 100.0, "t": 1e3, "tesla": 1e3}
MIN_POINTS = 16
MAX_POINTS = 262_144
MAX_TRACES = 100_000
_MAX_FIELD_MT = 100_000.0
_OTHER_SWEEPS = {
    **dict.fromkeys(("s", "ms", "us", "µs", "ns", "min"), "a time sweep"),
    **dict.fromkeys(("hz", "khz", "mhz", "ghz"), "a frequency sweep, such as ENDOR"),
    **dict.fromkeys(("w", "mw", "db"), "a power sweep"),
}
_STEPPED = {
    "power": re.compile("pow|atten", re.IGNORECASE),
    "modulation": re.compile("mod", re.IGNORECASE),
    "temperature": re.compile("temp", re.IGNORECASE),
    "rotation": re.compile("angle|gon", re.IGNORECASE),
}


def not_a_field_sweep(kind: str) -> InputError:
    return InputError(f"This is {kind}, not a field sweep.")


def refuse_other_sweeps(unit: str) -> None:
    if kind := _OTHER_SWEEPS.get(unit.lower()):
        raise not_a_field_sweep(f"{kind} (its axis is in {unit})")


def mt_per_unit(named_unit: str | None, given_unit: str | None) -> float:
    """The unit that the file names wins over the one that the user gave."""
    unit = named_unit or given_unit
    if not unit:
        raise InputError("The file does not say whether its field is in mT or G. Give the unit.", needs=["field_unit"])
    refuse_other_sweeps(unit)
    if unit.lower() not in MT_PER_UNIT:
        raise not_a_field_sweep(f"a sweep in {unit[:20]!r}")
    return MT_PER_UNIT[unit.lower()]


def check_shape(points: int, traces: int) -> None:
    if not MIN_POINTS <= points <= MAX_POINTS:
        raise InputError(f"A sweep needs {MIN_POINTS} to {MAX_POINTS:,} points, and this one has {points:,}.")
    if not 1 <= traces <= MAX_TRACES:
        raise InputError(f"A file may hold 1 to {MAX_TRACES:,} traces, and this one has {traces:,}.")


@lru_cache(maxsize=64)
def even_axis(start_mt: float, width_mt: float, points: int) -> np.ndarray:
    _check_range(start_mt, start_mt + width_mt)
    return checked_axis(np.linspace(start_mt, start_mt + width_mt, points))


def checked_axis(field_mt: np.ndarray) -> np.ndarray:
    """A read-only axis that runs one way. Rounding in a text file may repeat a value."""
    _check_range(field_mt.min(), field_mt.max())
    steps = np.diff(field_mt)
    if steps.min() < 0 < steps.max():
        raise InputError("The field both rises and falls, so this is not one sweep. Save each sweep on its own.")
    field_mt.flags.writeable = False
    return field_mt


def _check_range(start_mt: float, end_mt: float) -> None:
    if not (abs(start_mt) <= _MAX_FIELD_MT and abs(end_mt) <= _MAX_FIELD_MT):
        raise InputError(f"A field from {start_mt:g} to {end_mt:g} mT is not possible. Check the file and its unit.")
    if start_mt == end_mt:
        raise not_a_field_sweep("a recording at a fixed field")


def stored_values(data: bytes, item: np.dtype, count: int, suffix: str) -> np.ndarray:
    """Exactly `count` finite items as native floats; of an item with several parts, the first."""
    if len(data) != count * item.itemsize:
        fault = "is cut short" if len(data) < count * item.itemsize else "is too long, or belongs to another scan"
        raise InputError(
            f"The {suffix} file {fault}: it has {len(data):,} bytes, and its parameters call for "
            f"{count * item.itemsize:,}."
        )
    values = np.frombuffer(data, item)
    if values.ndim > 1:
        values = values[:, 0]
    if item.base.itemsize == 4:
        with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
            return checked_values(values.astype(np.float64))
    return checked_values(values.astype(np.float64, copy=False))


def checked_values(values: np.ndarray) -> np.ndarray:
    # One pass finds NaN, infinity, and the enormous numbers that a wrong byte order gives.
    if not math.isfinite(np.vdot(values, values)):
        raise InputError("The data holds values that are not numbers (NaN), or are infinite or impossibly large.")
    return values


def checked_frequency(frequency_ghz: float, needs: Sequence[str] = ()) -> float:
    if not 0.01 <= frequency_ghz <= 2000:
        raise InputError(f"A microwave frequency of {frequency_ghz:g} GHz is not possible.", needs)
    return frequency_ghz


def stated_frequency(frequency_ghz: float | None) -> float | None:
    return checked_frequency(frequency_ghz) if frequency_ghz else None


def single_pass_gain(gain: float | None, passes: float) -> float | None:
    """For formats that do not say whether several passes were summed or averaged."""
    return gain if gain and passes <= 1 else None


def named_step(description: str) -> str | None:
    """Why its traces are no repeats, if the name of an experiment, or of its second axis, says what was stepped."""
    return next((_step_of(name) for name, pattern in _STEPPED.items() if pattern.search(description)), None)


def marked_if_stepped(spectra: list[Spectrum]) -> list[Spectrum]:
    """Traces of one recording that differ in power or modulation are not repeats, whatever the file calls them."""
    for name, values in (("power", {s.power_mw for s in spectra}), ("modulation", {s.modulation_mt for s in spectra})):
        if len(values) > 1:
            for spectrum in spectra:
                spectrum.why_no_repeat = _step_of(name)
    return spectra


def _step_of(setting: str) -> str:
    return f"one step of a {setting} sweep, not a repeat of a scan"
