"""Which reader takes which file."""

from collections.abc import Callable, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from apps.core.errors import InputError
from apps.triage.science.formats import active_spectrum, adani, bes3t, ciqtek, esp, jeol, magnettech, text
from apps.triage.science.formats.sweep import MT_PER_UNIT, checked_frequency
from apps.triage.science.spectrum import Spectrum


class Format(NamedTuple):
    read: Callable[[bytes, Mapping[str, bytes], str | None], list[Spectrum]]
    """Takes the main file, its companions, and the field unit to use if they name none."""
    data_suffix: str | None = None
    optional_suffixes: tuple[str, ...] = ()


FORMATS = {
    ".dsc": Format(bes3t.read, ".dta", (".xgf", ".ygf")),
    ".par": Format(esp.read, ".spc"),
    ".spe": Format(magnettech.read_spe),
    ".xml": Format(magnettech.read_xml),
    ".json": Format(adani.read_json),
    ".dat": Format(adani.read_dat),
    ".epr": Format(ciqtek.read),
    ".esr": Format(active_spectrum.read),
    **dict.fromkeys((".txt", ".csv", ".tsv", ".asc", ".prn", ".xy", ".xlsx"), Format(text.read)),
}


def read_spectra(
    name: str,
    content: bytes,
    companions: Mapping[str, bytes],
    *,
    field_unit: str | None = None,
    frequency_ghz: float | None = None,
) -> list[Spectrum]:
    """One spectrum for each trace. `field_unit` and `frequency_ghz` only fill in what the file lacks."""
    suffix = name[name.rfind(".") :].lower()
    file_format = FORMATS.get(suffix) or (Format(jeol.read) if jeol.recognises(content) else None)
    if file_format is None:
        kind = PurePosixPath(name).suffix[:20]
        raise InputError(
            f"{f'A {kind} file' if kind else 'A file without a suffix'} is not a kind of spectrum that can be read. "
            "Send a Bruker, Magnettech, JEOL, Adani, CIQTEK or Active Spectrum file as the spectrometer wrote it, "
            "or a text table of field and intensity."
        )
    if file_format.data_suffix and file_format.data_suffix not in companions:
        raise InputError(missing_half(file_format.data_suffix))
    if field_unit and field_unit.lower() not in MT_PER_UNIT:
        raise InputError(f"The field unit must be mT or G, not {field_unit!r}.", needs=["field_unit"])
    spectra = file_format.read(content, companions, field_unit)
    if frequency_ghz is not None:
        for spectrum in spectra:
            if spectrum.frequency_ghz is None:
                spectrum.frequency_ghz = checked_frequency(frequency_ghz, needs=["frequency_ghz"])
    return spectra


def missing_half(suffix: str) -> str:
    return f"The {suffix.upper()} file of the same name is missing. Send both files together."
