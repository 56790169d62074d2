"""JEOL JES-FA and JES-X3: one binary file with no suffix of its own, so it is known by its header."""

import struct
from collections.abc import Mapping

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.formats import sweep
from apps.triage.science.formats.documents import clock_time
from apps.triage.science.formats.parameters import from_decibels, parse_number, parse_setting
from apps.triage.science.spectrum import Spectrum

# Where each lies in the file.
_PROCESS, _SHAPE, _KIND, _RANGE, _UNIT = 0, 88, 96, 112, 120
_MODULATION, _GAIN, _FREQUENCY, _POWER, _DATE, _PASSES, _DATA = 6764, 6844, 7156, 7180, 8284, 8316, 9500
_CHANNELS = {"real": 1, "complex": 2}
_AS_ACQUIRED = ("cAcqu", "spin")
_GHZ_PER_UNIT = {"MHz": 1e-3, "GHz": 1.0}
_MW_PER_UNIT = {"uW": 1e-3, "mW": 1.0}


def recognises(content: bytes) -> bool:
    return _text(content, _KIND) in _CHANNELS


def read(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    if len(content) < _DATA:
        raise InputError("This JEOL file is cut short.")
    process = _text(content, _PROCESS)
    if process == "endor":
        raise sweep.not_a_field_sweep("an ENDOR spectrum")
    if process not in _AS_ACQUIRED:
        raise InputError(f"This JEOL file has been processed ({process!r}). Send the scan as it was acquired.")
    traces, points = struct.unpack_from("<2i", content, _SHAPE)
    if traces != 1:
        raise InputError("A JEOL file of several traces cannot be read. Save each sweep on its own.")
    sweep.check_shape(points, traces)
    start, width = struct.unpack_from("<2f", content, _RANGE)
    scale = sweep.mt_per_unit(_text(content, _UNIT), field_unit)
    count = points * _CHANNELS[_text(content, _KIND)]
    passes = struct.unpack_from("<i", content, _PASSES)[0]
    spectrum = Spectrum(
        sweep.even_axis(start * scale, width * scale, points),
        sweep.stored_values(content[_DATA:], np.dtype("<f4"), count, "JEOL")[:points],
        sweep.stated_frequency(_with_unit(content, _FREQUENCY, "frequency", _GHZ_PER_UNIT)),
        sweep.single_pass_gain(_with_exponent(content, _GAIN, "amplitude"), passes),
        _with_exponent(content, _MODULATION, "modulation"),
        _with_unit(content, _POWER, "power", _MW_PER_UNIT),
        clock_time(_text(content, _DATE, 32), "%Y/%m/%d %H:%M", "%Y/%m/%d %H:%M:%S"),
    )
    return [spectrum]


def _text(content: bytes, offset: int, length: int = 16) -> str:
    return content[offset : offset + length].partition(b"\0")[0].decode("latin-1")


def _setting_and_qualifier(content: bytes, offset: int) -> tuple[str, str]:
    """Two neighbouring fields, each without the two-letter command that it starts with."""
    return _text(content, offset)[2:], _text(content, offset + 16, 8)[2:]


def _with_unit(content: bytes, offset: int, name: str, units: Mapping[str, float]) -> float | None:
    number, unit = _setting_and_qualifier(content, offset)
    return parse_setting(name, number, units[unit]) if unit in units else None


def _with_exponent(content: bytes, offset: int, name: str) -> float | None:
    number, exponent = _setting_and_qualifier(content, offset)
    return parse_setting(name, number, from_decibels(parse_number(name, exponent), 1)) if exponent else None
