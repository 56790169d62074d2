"""Magnettech: the binary .spe of the MiniScope MS400 and earlier, and the .xml of the MS5000."""

import base64
from collections.abc import Mapping
from xml.etree.ElementTree import Element

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.formats import sweep
from apps.triage.science.formats.documents import clock_time, reading, setting, xml_root
from apps.triage.science.formats.parameters import from_decibels
from apps.triage.science.spectrum import Spectrum

_FOOTER_BYTES = 64
_SPE_POINTS = (512, 1024, 2048, 4096)
_HAS_FREQUENCY, _IN_THOUSANDTHS = 1, 2
# Each sample is encoded by itself, so its padding decodes to a ninth byte.
_XML_SAMPLE = np.dtype([("value", "<f8"), ("padding", "u1")])


def read_spe(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    data, footer = content[:-_FOOTER_BYTES], content[-_FOOTER_BYTES:]
    points = len(data) // 2
    if points not in _SPE_POINTS or int.from_bytes(footer[48:50], "little") not in _SPE_POINTS:
        raise InputError("This cannot be read as a Magnettech .spe file: it is cut short, or of another kind.")
    flags = footer[60]
    whole, fraction = np.frombuffer(footer, "<i2", 16).reshape(-1, 2).T
    settings = (whole + fraction / (1000 if flags & _IN_THOUSANDTHS else 100)).tolist()
    centre_g, width_g, modulation_mg, _, _, mantissa, exponent, passes = settings
    field_mt = sweep.even_axis((centre_g - width_g / 2) / 10, width_g / 10, points)
    values = sweep.stored_values(data, np.dtype("<i2"), points, ".spe")
    frequency_ghz = int.from_bytes(footer[61:], "big") / 1e6 if flags & _HAS_FREQUENCY else None
    gain = sweep.single_pass_gain(mantissa * from_decibels(round(exponent), 1), passes)
    return [Spectrum(field_mt, values, sweep.stated_frequency(frequency_ghz), gain, modulation_mg / 1e4 or None)]


def read_xml(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    with reading("A Magnettech XML file", content) as text:
        spectra = [_spectrum(measurement, field_unit) for measurement in xml_root(text).findall("Data/Measurement")]
        if not spectra:
            raise LookupError
    return sweep.marked_if_stepped(spectra)


def _spectrum(measurement: Element, field_unit: str | None) -> Spectrum:
    if measurement.get("XDatasource") != "BField":
        raise sweep.not_a_field_sweep(f"a sweep of {measurement.attrib['XDatasource'][:40]!r}")
    recipe = {parameter.get("Name"): parameter.text or "" for parameter in measurement.iter("Param")}
    curves = {curve.get("YType"): curve for curve in reversed(list(measurement.iter("Curve")))}
    field_s, field = _samples(curves["BField"])
    signal_s, values = _samples(curves["MW_Absorption"])

    # Field and signal run on separate clocks, and both overrun the range that was asked for.
    scale = sweep.mt_per_unit(curves["BField"].get("YUnit"), field_unit)
    field_mt = np.interp(signal_s, field_s, field * scale, left=np.nan, right=np.nan)
    lowest, highest = sorted((float(recipe["Bfrom"]), float(recipe["Bto"])))
    inside = (field_mt >= lowest) & (field_mt <= highest)
    sweep.check_shape(int(inside.sum()), 1)
    series = measurement.findall("Recipe")[0].get("Type", "").lower()
    return Spectrum(
        sweep.checked_axis(field_mt[inside]),
        values[inside],
        sweep.stated_frequency(setting(measurement, "MwFreq")),
        gain=1.0,
        modulation_mt=setting(recipe, "Modulation"),
        power_mw=setting(recipe, "MicrowavePower"),
        measured_at=clock_time(measurement.get("Timestamp")),
        why_no_repeat=sweep.named_step(series),
    )


def _samples(curve: Element) -> tuple[np.ndarray, np.ndarray]:
    encoded = (curve.text or "").replace("=", "A")
    values = sweep.checked_values(np.frombuffer(base64.b64decode(encoded), _XML_SAMPLE)["value"].copy())
    return float(curve.attrib["XOffset"]) + float(curve.attrib["XSlope"]) * np.arange(len(values)), values
