"""CIQTEK .epr: JSON, with a list of field and intensity pairs for each trace."""

import json
from collections.abc import Mapping

import numpy as np

from apps.core.errors import InputError
from apps.triage.science.formats import sweep
from apps.triage.science.formats.documents import clock_time, reading, setting
from apps.triage.science.spectrum import Spectrum


def read(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    with reading("A CIQTEK .epr file", content) as text:
        recording = json.loads(text)
        experiment, store, settings = recording["type"], recording["dataStore"], recording["setting"]
        if not experiment.startswith("CW"):
            raise InputError(f"This is a {experiment[:40]!r} experiment, not a continuous-wave field sweep.")
        scale = sweep.mt_per_unit(store["xAxisName"].partition("[")[2].rstrip("]"), field_unit)
        spectra = []
        for trace in store["lineDataList"]:
            field, values = sweep.checked_values(np.array(trace["ReData"], float)).T.copy()
            sweep.check_shape(len(field), len(store["lineDataList"]))
            spectrum = Spectrum(
                sweep.checked_axis(field * scale),
                values,
                sweep.stated_frequency(setting(trace, "freq") or setting(settings, "frequency")),
                modulation_mt=setting(settings, "lineEdit_SC_ModulAmp", sweep.MT_PER_UNIT["g"]),
                power_mw=setting(settings, "lineEdit_MB_Power"),
                measured_at=clock_time(trace.get("createTime")),
                why_no_repeat=sweep.named_step(experiment),
            )
            spectra.append(spectrum)
        if not spectra:
            raise LookupError
    return spectra
