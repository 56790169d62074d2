"""Bruker BES3T (Xepr, Xenon): a .DSC descriptor, .DTA data, and .XGF or .YGF for uneven axes."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.formats import sweep
from apps.triage.science.formats.parameters import Parameters, from_decibels, parse_setting
from apps.triage.science.spectrum import Spectrum

# The lines that change from scan to scan. The rest of a descriptor is parsed once for a whole series.
_PER_SCAN_LINE = re.compile(rb"\n(TITL|DATE|TIME|CMNT|SAMP|MWFQ|MWPW)\b[ \t]*(.*)")
_NORMALISED = re.compile(rb"SctNorm[ \t]+true", re.IGNORECASE)
_MAX_DESCRIPTOR_BYTES = 65_536
_BYTE_ORDERS = {"BIG": ">", "LIT": "<"}
_NUMBER_TYPES = {"C": "i1", "S": "i2", "I": "i4", "F": "f4", "D": "f8"}
_MW_PER_UNIT = {"w": 1e3, "mw": 1.0, "uw": 1e-3}
_SECONDS_PER_UNIT = {"ms": 1e-3, "s": 1.0, "min": 60.0}


class _Layout(NamedTuple):
    parameters: Parameters
    item: np.dtype
    points: int
    traces: int
    mt_per_unit: float
    even_field_mt: np.ndarray | None
    gain: float | None
    modulation_mt: float | None


def read(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    if b"\r" in content:
        content = content.replace(b"\r", b"" if b"\n" in content else b"\n")
    device_layer = content.find(b"\n#DSL")
    head = content[:device_layer] if device_layer >= 0 else content.partition(b"\n#MHL")[0]
    if len(head) > _MAX_DESCRIPTOR_BYTES:
        raise InputError("This is too long to be a Bruker BES3T descriptor.")
    parts = _PER_SCAN_LINE.split(head)
    per_scan = dict(zip(parts[1::3], parts[2::3], strict=False))
    normalised_at = content.rfind(b"SctNorm", len(head))
    normalised = normalised_at >= 0 and _NORMALISED.match(content, normalised_at) is not None

    layout = _layout(b"".join(parts[::3]), normalised, field_unit)
    parameters, item, points, traces, mt_per_unit, field_mt, gain, modulation_mt = layout
    values = sweep.stored_values(companions[".dta"], item, points * traces, ".DTA")
    if field_mt is None:
        field_mt = sweep.checked_axis(_axis(parameters, "X", companions) * mt_per_unit)
    frequency_ghz = parse_setting("MWFQ", per_scan.get(b"MWFQ", b"").decode("latin-1"), 1e-9)
    if frequency_ghz:
        sweep.checked_frequency(frequency_ghz)
    power_mw = _power_mw(per_scan.get(b"MWPW", b""))
    measured_at = _measured_at(per_scan.get(b"DATE"), per_scan.get(b"TIME"))
    if traces == 1:
        return [Spectrum(field_mt, values, frequency_ghz, gain, modulation_mt, power_mw, measured_at)]
    spectra = [
        Spectrum(field_mt, trace, frequency_ghz, gain, modulation_mt, power_mw, measured_at)
        for trace in values.reshape(traces, points)
    ]
    _apply_second_axis(spectra, parameters, companions)
    step = sweep.named_step(parameters.get("YNAM", ""))
    for spectrum in spectra:
        spectrum.why_no_repeat = step
    return sweep.marked_if_stepped(spectra)


@lru_cache(maxsize=64)
def _layout(shared_lines: bytes, normalised: bool, field_unit: str | None) -> _Layout:
    parameters = Parameters(shared_lines)
    if "XPTS" not in parameters:
        raise InputError("This is not a Bruker BES3T descriptor, or it is cut short: it has no XPTS line.")
    if not parameters.get("XUNI") and "field" not in (axis_name := parameters.get("XNAM") or "field").lower():
        raise sweep.not_a_field_sweep(f"a sweep of {axis_name[:40]!r}")
    mt_per_unit = sweep.mt_per_unit(parameters.get("XUNI"), field_unit)
    if parameters.get("EXPT") == "PLS":
        raise InputError("This is a pulse experiment, not a continuous-wave field sweep.")
    if _length(parameters, "Z") > 1:
        raise InputError("This recording has three dimensions. Save it as 1D or 2D field sweeps.")
    points, traces = parameters.count("XPTS"), _length(parameters, "Y")
    sweep.check_shape(points, traces)

    even_field_mt = None
    if parameters.get("XTYP", "IDX") == "IDX":
        start, width = parameters.number("XMIN"), parameters.number("XWID")
        even_field_mt = sweep.even_axis(start * mt_per_unit, width * mt_per_unit, points)
    gain = 1.0 if normalised else _gain(parameters)
    modulation_mt = parameters.setting("B0MA", 1e3)
    return _Layout(parameters, _item(parameters), points, traces, mt_per_unit, even_field_mt, gain, modulation_mt)


def _length(parameters: Parameters, axis: str) -> int:
    absent = parameters.get(f"{axis}TYP") == "NODATA" or f"{axis}PTS" not in parameters
    return 1 if absent else parameters.count(f"{axis}PTS")


def _number_type(parameters: Parameters, code: str) -> np.dtype:
    byte_order = _BYTE_ORDERS.get(parameters.get("BSEQ", "BIG"))
    if byte_order is None:
        raise InputError(f"The byte order BSEQ must be BIG or LIT, not {parameters['BSEQ'][:20]!r}.")
    if code.upper() not in _NUMBER_TYPES:
        raise InputError(f"The number format {code[:20]!r} cannot be read. It must be one of C, S, I, F and D.")
    return np.dtype(byte_order + _NUMBER_TYPES[code.upper()])


def _item(parameters: Parameters) -> np.dtype:
    """One point of the data: a number, or the interleaved parts of several channels or of a complex value."""
    channels = parameters.get("IKKF", "REAL").replace(" ", "").split(",")
    if not set(channels) <= {"REAL", "CPLX"}:
        raise InputError(f"The kind of data IKKF must be REAL or CPLX, not {parameters['IKKF'][:20]!r}.")
    codes = parameters.get("IRFMT", "").replace(" ", "").split(",")
    if len(set(codes)) > 1 or ("CPLX" in channels and parameters.get("IIFMT", codes[0])[:1] != codes[0]):
        raise InputError("The data mixes several number formats, which cannot be read.")
    number = _number_type(parameters, codes[0])
    parts = len(channels) + channels.count("CPLX")
    return number if parts == 1 else np.dtype((number, (parts,)))


def _gain(parameters: Parameters) -> float | None:
    """Without normalised acquisition, the stored values are the sum of the scans, each amplified."""
    if not parameters.get("RCAG"):
        return None
    return from_decibels(parameters.number("RCAG"), 20) * (parameters.setting("AVGS") or 1)


@lru_cache(maxsize=256)
def _power_mw(watts: bytes) -> float | None:
    return parse_setting("MWPW", watts.decode("latin-1"), 1e3)


def _measured_at(date: bytes | None, time: bytes | None) -> datetime | None:
    day = date and _iso_day(date)
    if not day or not time:
        return None
    try:
        moment = datetime.fromisoformat(day + time.rstrip().decode().zfill(8 if time.count(b":") > 1 else 5))
    except ValueError:
        return None
    return None if moment.tzinfo else moment


@lru_cache(maxsize=256)
def _iso_day(date: bytes) -> str | None:
    for pattern in ("%m/%d/%y", "%m/%d/%Y", "%Y-%m-%d"):
        try:
            return datetime.strptime(date.strip().decode(), pattern).strftime("%Y-%m-%dT")
        except ValueError:
            continue
    return None


def _axis(parameters: Parameters, axis: str, companions: Mapping[str, bytes]) -> np.ndarray:
    count, kind = parameters.count(f"{axis}PTS"), parameters.get(f"{axis}TYP", "IDX")
    if kind == "IDX":
        return parameters.number(f"{axis}MIN") + np.linspace(0, parameters.number(f"{axis}WID"), count)
    if kind != "IGD":
        raise InputError(f"An axis of type {kind[:20]!r} cannot be read.")
    suffix = f".{axis}GF"
    if suffix.lower() not in companions:
        raise InputError(f"The {suffix} file of the same name, which holds an axis, is missing. Send it too.")
    item = _number_type(parameters, parameters.get(f"{axis}FMT", "D"))
    return sweep.stored_values(companions[suffix.lower()], item, count, suffix)


def _apply_second_axis(spectra: list[Spectrum], parameters: Parameters, companions: Mapping[str, bytes]) -> None:
    """Give each trace its own value of the setting that was stepped."""
    name, unit = parameters.get("YNAM", "").lower(), parameters.get("YUNI", "").lower()
    if unit in _SECONDS_PER_UNIT and parameters.get("YTYP") == "IGD" and ".ygf" not in companions:
        return  # Repeats are usable without the time of each.
    if unit not in (*_SECONDS_PER_UNIT, *_MW_PER_UNIT, *sweep.MT_PER_UNIT, "db"):
        return
    steps = _axis(parameters, "Y", companions).tolist()
    for spectrum, step in zip(spectra, steps, strict=True):
        if unit in _MW_PER_UNIT:
            spectrum.power_mw = step * _MW_PER_UNIT[unit]
        elif unit == "db" and "gain" in name:
            if spectrum.gain != 1.0:
                spectrum.gain = from_decibels(step, 20) * (parameters.setting("AVGS") or 1)
        elif unit == "db":
            if spectrum.power_mw is None:
                raise InputError("This power sweep does not state its power (MWPW).")
            spectrum.power_mw *= from_decibels(steps[0] - step, 10)
        elif unit in sweep.MT_PER_UNIT:
            spectrum.modulation_mt = step * sweep.MT_PER_UNIT[unit]
        elif spectrum.measured_at and spectrum.measured_at.year < 9000 and 0 <= step < 1e7:
            spectrum.measured_at += timedelta(seconds=step * _SECONDS_PER_UNIT[unit])
