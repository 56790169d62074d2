"""What a column's title says of its role and unit."""

import re
import unicodedata
from typing import TypeVar

ANATOMICAL = ("si", "ap", "lr")
POSITIONS = (*ANATOMICAL, "amplitude")
Meaning = TypeVar("Meaning")


def _lookup(spellings: dict[Meaning, str]) -> dict[str, Meaning]:
    return {word: meaning for meaning, words in spellings.items() for word in words.split()}


MILLIMETRES = _lookup(
    {
        0.001: "um μm micron microns",
        1.0: "mm millimeter millimeters millimetre millimetres 毫米",
        10.0: "cm centimeter centimeters centimetre centimetres zentimeter 厘米",
        25.4: "inch inches",
        1000.0: "m meter meters metre metres",
    }
)
SECONDS = _lookup(
    {
        1e-9: "ns nanoseconds",
        1e-6: "us μs usec microseconds",
        0.001: "ms msec msecs millis millisec millisecond milliseconds millisekunden 毫秒",
        1.0: "s sec secs second seconds sek sekunden 秒",
        60.0: "min mins minute minutes",
    }
)
_ROLES = _lookup(
    {
        "time": "t time times timestamp datetime clock elapsed elapsedtime timeelapsed zeit temps tiempo tempo 时间",
        "counter": "frame frames frameno framenumber frameindex sample samples sampleno index idx no nr n row unnamed0",
        "si": "si is cc supinf infsup superiorinferior inferiorsuperior craniocaudal headfoot longitudinal lng 头脚",
        "ap": "ap pa antpost postant anteriorposterior posterioranterior anteroposterior vertical vrt 前后",
        "lr": "lr rl ml leftright rightleft mediolateral lateral lat 左右",
        "amplitude": "amplitude amp ampl 幅度 振幅",
        "valid": "valid isvalid validity validflag tracked istracked tracking trackingok ok good visible",
        "lost": "lost islost lostflag losttrack tracklost trackinglost invalid missing dropout",
        "status": "flag flags status state trackingstatus",
        "other": "phase mark ttlin ttlout gantry beam beamon quality date id patient patientid comment note notes",
        "x": "x",
        "y": "y",
        "z": "z",
    }
)
_FILLER = frozenset(("in", "pos", "position", "displacement", "motion", "axis", "direction", "marker", "target"))
_UNIT_AT_END = re.compile(r"^(time|timestamp|si|ap|lr|[xyz]|amplitude)(mm|cm|ms|sec)$")


def parse_title(title: str) -> tuple[str, float | None]:
    """The role, empty if unknown, and the size of the unit in seconds or millimetres, if the title names one."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", title)).casefold()
    text = re.sub(r"(?:h+:)?m+:s+(?:[.,]\w+)?|\bs[-/]i\b|\bm[-/]l\b", _join_letters, text)
    text = re.sub(r"[\[(]in[\])]", " inch", text)
    words = re.findall(r"[^\W_]+", _UNIT_AT_END.sub(r"\1 \2", text))
    length = next((MILLIMETRES[word] for word in words if word in MILLIMETRES), None)
    duration = next((SECONDS[word] for word in words if word in SECONDS), None)
    if length and duration:
        return "other", None
    name = "".join(word for word in words if not (word in MILLIMETRES or word in SECONDS or word in _FILLER))
    role = _ROLES.get(name, "")
    if duration:
        return ("time" if role == "time" or not name else "duration"), duration
    return role, None if role == "time" else length


def _join_letters(match: re.Match[str]) -> str:
    """The S of S-I and the mm of hh:mm:ss are no units."""
    return "" if ":" in match[0] else match[0][::2]
