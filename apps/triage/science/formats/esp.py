"""Bruker ESP and WinEPR: a .par parameter file and .spc data. Settings at their default are left out of the file."""

import re
from collections.abc import Mapping
from datetime import datetime

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.formats import sweep
from apps.triage.science.formats.parameters import Parameters, from_decibels
from apps.triage.science.spectrum import Spectrum

_COMPLEX_FLAG = 1 << 4
_TWO_DIMENSIONS_FLAG = 1 << 12
_DEFAULT_POINTS = 1024
_MAX_PARAMETER_BYTES = 1_000_000
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(r"(\d{1,4})([-./ ])(\d\d?|[a-z]{3})[-./ ](\d{1,4})")


def read(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    """The format's own default unit is the gauss, so `field_unit` is never needed."""
    if len(content) > _MAX_PARAMETER_BYTES:
        raise InputError("This is too long to be a Bruker parameter file.")
    parameters = Parameters(content)
    _refuse_other_experiments(parameters.get("JEX", ""))
    flags = parameters.count("JSS") if "JSS" in parameters else 0
    parts = 2 if flags & _COMPLEX_FLAG else 1
    two_dimensions = bool(flags & _TWO_DIMENSIONS_FLAG)
    points, traces = _shape(parameters, two_dimensions, parts)
    field_mt = _field_mt(parameters, two_dimensions, points)

    number = np.dtype("<f4" if "DOS" in parameters else ">i4")
    item = number if parts == 1 else np.dtype((number, (parts,)))
    values = sweep.stored_values(companions[".spc"], item, points * traces, ".spc").reshape(traces, points)
    frequency_ghz = sweep.stated_frequency(parameters.setting("MF"))
    step = sweep.named_step(parameters.get("JEY", "")) if traces > 1 else None
    gain = parameters.setting("RRG", parameters.setting("JSD") or 1)
    modulation_mt, measured_at = parameters.setting("RMA", 0.1), _measured_at(parameters)
    return [
        Spectrum(field_mt, trace, frequency_ghz, gain, modulation_mt, power_mw, measured_at, step)
        for trace, power_mw in zip(values, _powers_mw(parameters, traces), strict=True)
    ]


def _refuse_other_experiments(experiment: str) -> None:
    if "endor" in experiment.lower():
        raise sweep.not_a_field_sweep("an ENDOR spectrum (its axis is a radio frequency)")
    if "time" in experiment.lower():
        raise sweep.not_a_field_sweep("a time sweep")
    if experiment and "field" not in experiment.lower() and experiment.upper() != "EPR":
        raise sweep.not_a_field_sweep(f"a {experiment[:40]!r} experiment")


def _shape(parameters: Parameters, two_dimensions: bool, parts: int) -> tuple[int, int]:
    def first_count(default: int, **numbers_per_point: int) -> int:
        counts = (parameters.count(key) // numbers for key, numbers in numbers_per_point.items() if key in parameters)
        return next(counts, default)

    if two_dimensions:
        shape = first_count(_DEFAULT_POINTS, SSX=parts, RES=1), first_count(1, SSY=1, REY=1)
    else:
        shape = first_count(_DEFAULT_POINTS, ANZ=parts, XPLS=1, RES=1), 1
    sweep.check_shape(*shape)
    return shape


def _field_mt(parameters: Parameters, two_dimensions: bool, points: int) -> np.ndarray:
    # GST and GSI describe the stored data; HCF and HSW only what was asked of the magnet.
    if "XXLB" in parameters and (two_dimensions or "GST" not in parameters):
        start, width, unit = parameters.number("XXLB"), parameters.number("XXWI"), parameters.get("XXUN")
    elif "GST" in parameters and ("GSI" in parameters or "HSW" in parameters):
        start, unit = parameters.number("GST"), parameters.get("JUN")
        width = parameters.number("GSI" if "GSI" in parameters else "HSW")
    elif "HCF" in parameters and "HSW" in parameters:
        width, unit = parameters.number("HSW"), "G"
        start = parameters.number("HCF") - width / 2
    else:
        raise InputError("This is not a complete Bruker parameter file: it has no field range (GST and GSI).")
    mt_per_unit = sweep.mt_per_unit(unit, "G")
    return sweep.even_axis(start * mt_per_unit, width * mt_per_unit, points)


def _powers_mw(parameters: Parameters, traces: int) -> list[float | None]:
    power_mw = parameters.setting("MP")
    if traces == 1 or "power" not in parameters.get("JEY", "").lower():
        return [power_mw] * traces
    if power_mw is None:
        raise InputError("This power sweep does not state its power (MP).")
    attenuations = (parameters.number("XYLB") + np.linspace(0, parameters.number("XYWI"), traces)).tolist()
    stated = parameters.number("MPD") if "MPD" in parameters else attenuations[0]
    return [power_mw * from_decibels(stated - attenuation, 10) for attenuation in attenuations]


def _measured_at(parameters: Parameters) -> datetime | None:
    date = _DATE.fullmatch(parameters.get("JDA", "").lower())
    if date is None:
        return None
    day, separator, month, year = date.groups()
    if len(day) == 4:
        day, year = year, day
    elif separator == "/" and month.isdigit():
        day, month = month, day
    try:
        hour, minute, second = [*map(int, parameters.get("JTM", "").split(":")), 0][:3]
        month_number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
        # An ESP writes 2010 as 1910, so only the last two digits can be trusted.
        full_year = 1970 + (int(year) - 1970) % 100
        return datetime(full_year, month_number, int(day), hour, minute, second)
    except (ValueError, OverflowError):
        return None
