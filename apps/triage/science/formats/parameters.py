"""The `KEY value` lines that both Bruker formats keep their settings in."""

import math

from apps.core.errors import InputError


class Parameters(dict[str, str]):
    def __init__(self, content: bytes) -> None:
        # Keys and numbers are ASCII; only free text, which is not used, depends on the encoding.
        for line in content.removeprefix(b"\xef\xbb\xbf").splitlines():
            if words := line.split(None, 1):
                value = words[1].strip().strip(b"'") if len(words) > 1 else b""
                self.setdefault(words[0].decode("latin-1"), value.decode("latin-1"))

    def number(self, key: str) -> float:
        if not self.get(key):
            raise InputError(f"The parameter {key} is missing, so the file is incomplete or of another kind.")
        return parse_number(key, self[key])

    def count(self, key: str) -> int:
        value = self.number(key)
        if not value.is_integer() or not 0 <= value < 2**32:
            raise InputError(f"The parameter {key} must be a count, not {self[key][:40]!r}.")
        return int(value)

    def setting(self, key: str, scale: float = 1.0) -> float | None:
        return parse_setting(key, self.get(key), scale)


def parse_number(key: str, text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not abs(value) < 1e30:
        raise InputError(f"The parameter {key} must be a number, not {text.strip()[:40]!r}.")
    return value


def parse_setting(key: str, text: str | None, scale: float) -> float | None:
    """Spectrometers write zero, or nothing, for a setting that they did not record."""
    value = parse_number(key, text) * scale if text else 0.0
    return value if value > 0 else None


def from_decibels(decibels: float, per_decade: int) -> float:
    if not abs(decibels) <= 300:
        raise InputError(f"A setting of {decibels:g} dB is not possible.")
    return 10 ** (decibels / per_decade)
