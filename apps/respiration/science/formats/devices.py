"""Layouts that a device fixes, so that nobody need be asked about them."""

import re
from dataclasses import dataclass, field

import numpy as np

from apps.core.errors import InputError
from apps.core.tables import column_key
from apps.core.tables.numerals import Convention
from apps.respiration.science.formats.columns import Column

_RPM_LAYOUT = "amplitude,phase,timestamp,validflag,ttlin,mark,ttlout"
_KIM_MARKER = re.compile(r"marker\d+(si|ap|lr)")
_SETTING = re.compile(r'"?(\w+)\s*=(.*)')


@dataclass(frozen=True)
class Device:
    """What holds unless the user says otherwise."""

    unit: str | None = None
    rate_hz: float | None = None
    averages_markers: bool = False
    notes: list[str] = field(default_factory=list)


def recognise(columns: list[Column]) -> Device:
    """Give the columns the roles and units of the device that wrote them, if it is known."""
    table = columns[0].table
    settings = {column_key(m[1]): m[2].strip(' \t,;"') for line in table.preamble if (m := _SETTING.match(line))}
    keys = [column_key(title) for title in table.header]
    if "datalayout" in settings:
        return _varian(columns, settings["datalayout"], settings.get("scalefactor"))
    if not any(keys) and _is_rpm(columns):
        return _varian(columns, _RPM_LAYOUT, settings.get("scalefactor"))
    if not any(keys) and len(columns) == 3 and list(map(column_key, table.preamble)) == ["trajectory"]:
        for column, role in zip(columns, ("lr", "si", "ap"), strict=True):
            column.role = role
        return Device("mm", 50, notes=["Read as a HexaMotion trajectory, whose layout is LR, SI, AP in mm at 50 Hz."])
    if {"gantry", "marker0si", "marker0ap", "marker0lr"} <= set(keys):
        for column, key in zip(columns, keys, strict=True):
            if marker := _KIM_MARKER.fullmatch(key):
                column.role = marker[1]
        return Device("mm", averages_markers=True, notes=["Read as a KIM log, whose positions are in mm."])
    is_own_export = {"time_s", "amplitude"} <= {title.casefold() for title in table.header}
    return Device("mm") if is_own_export else Device()


def _is_rpm(columns: list[Column]) -> bool:
    if not 5 <= len(columns) <= 7 or columns[0].rises or not columns[2].rises:
        return False
    phase, flag = columns[1].values, columns[3].values
    return bool(np.mean(np.abs(phase - np.pi) < 3.2) > 0.9 and np.mean(flag == np.round(flag)) > 0.9)


def _varian(columns: list[Column], layout: str, scale_factor: str | None) -> Device:
    names = re.findall(r"\w+", layout)
    scale = None if not scale_factor else _scale(scale_factor)
    meanings = {"amplitude": ("amplitude", scale), "timestamp": ("time", 0.001), "validflag": ("varian_flag", None)}
    for column in columns:
        name = names[column.index] if column.index < len(names) else ""
        column.table.header[column.index] = name
        column.role, column.scale = meanings.get(column_key(name), ("other", None))
    return Device(notes=["Read as Varian RPM data: amplitude, with timestamps in ms."])


def _scale(text: str) -> float:
    try:
        scale = Convention("," if "," in text else ".", None).parse(text)
    except InputError:
        scale = 0
    if not 0 < scale <= 1000:
        raise InputError(f"The scale factor {text[:20]!r} is not a number above 0 and up to 1000.")
    return scale
