"""Adani: the .json of the SPINSCAN X, and the .dat table of the CMS 8400."""

import json
import re
from collections.abc import Mapping

import numpy as np

from apps.triage.science.formats import sweep, text
from apps.triage.science.formats.documents import reading, setting
from apps.triage.science.spectrum import Spectrum

_DAT_TITLE = re.compile(rb"=+ Parameters: =+\s+Center field: [\d.,]+ mT")
_DAT_HEADER_BYTES = 1000
_DAT_SETTINGS = {
    "width": r"Sweep width: ([\d.,]+) mT",
    "modulation": r"Mod\. amplitude: ([\d.,]+) uT",
    "mantissa": r"Gain value: ([\d.,]+) \*",
    "exponent": r"Gain value: [\d.,]+ \* 10e(\d)\s",
    "passes": r"Pass number: (\d+)",
}


def read_json(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    with reading("An Adani JSON file", content) as document:
        recording = json.loads(document)
        options = recording["ExperimentOptions"]
        common = options["CommonOptions"]
        points, width = int(common["PointsCount"]), float(common["SweepWidth"])
        sweep.check_shape(points, len(recording["Values"]))
        field_mt = sweep.even_axis(float(common["CenterMagneticField"]) - width / 2, width, points)
        # Each point holds two quadratures. As with every format, the first is read.
        traces = np.array([[point["Points"][0] for point in trace["Values"]] for trace in recording["Values"]], float)
        traces = sweep.checked_values(traces.reshape(len(traces), points))
        frequency_ghz = sweep.stated_frequency(setting(recording, "MwFrequencyKHz", 1e-6))
        modulation_mt = setting(common, "ModulationAmplitude", 1e-3)
        power_mw = setting(common.get("MwParameter") or {}, "PowerMW")
        second_axis = [name for name, value in (options.get("Scan2DParameter") or {}).items() if value is not None]
        step = sweep.named_step(" ".join(second_axis))
    return [Spectrum(field_mt, trace, frequency_ghz, None, modulation_mt, power_mw, None, step) for trace in traces]


def read_dat(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    """Any other .dat file is a plain table."""
    if not _DAT_TITLE.match(content):
        return text.read(content, companions, field_unit)
    spectra = text.read(content, companions, "mT")
    with reading("An Adani .dat file", content[:_DAT_HEADER_BYTES]) as header:
        stated = {name: found[1] for name, pattern in _DAT_SETTINGS.items() if (found := re.search(pattern, header))}
        gain = setting(stated, "mantissa", 10 ** int(stated["exponent"])) if "exponent" in stated else None
        for spectrum in spectra:
            if np.ptp(spectrum.field_mt) < 0.99 * (setting(stated, "width") or 0):
                raise ValueError
            spectrum.modulation_mt = setting(stated, "modulation", 1e-3)
            spectrum.gain = sweep.single_pass_gain(gain, int(stated.get("passes", 1)))
    return spectra
