"""Active Spectrum .ESR: tab-separated settings, then the field, the averaged sweep and each single sweep."""

from collections.abc import Mapping

import numpy as np

from apps.triage.science.formats import sweep
from apps.triage.science.formats.documents import clock_time, reading, setting
from apps.triage.science.spectrum import Spectrum


def read(content: bytes, companions: Mapping[str, bytes], field_unit: str | None) -> list[Spectrum]:
    """The average is the scan. Reading its sweeps as well would count each twice."""
    with reading("An Active Spectrum .ESR file", content) as text:
        header, table = text.split("\nFIELD (G)\t")
        settings = {cells[0]: cells[1] for line in header.splitlines() if len(cells := line.split("\t", 2)) > 1}
        points = int(float(settings["NUMBER OF POINTS"]))
        sweep.check_shape(points, 1)
        rows = [cells for line in table.splitlines()[1:] if (cells := line.split())]
        field_g, values = sweep.checked_values(np.array(rows, float)[:, :2].reshape(points, 2)).T.copy()
        spectrum = Spectrum(
            sweep.checked_axis(field_g * sweep.MT_PER_UNIT["g"]),
            values,
            sweep.stated_frequency(setting(settings, "FREQUENCY (MHz)", 1e-3)),
            power_mw=setting(settings, "MICROWAVE POWER (mW)"),
            measured_at=clock_time(settings.get("DATE/TIME"), "%m/%d/%Y %I:%M:%S %p"),
        )
    return [spectrum]
