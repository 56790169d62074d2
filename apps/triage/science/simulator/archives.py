"""Simulated scans as the Bruker BES3T files and ZIP archives that a laboratory would send."""

import math
from collections.abc import Iterator

import numpy as np

from apps.core.zipping import zip_files
from apps.triage.science.simulator.cohorts import Truth, calibration_sittings, incident_sittings
from apps.triage.science.simulator.physics import Instrument, Person, Sitting, simulate_sitting
from apps.triage.science.spectrum import Spectrum

File = tuple[str, bytes]


def calibration_archive(instrument: Instrument, seed: int, teeth: int = 33, scans: int = 60) -> bytes:
    """A folder a tooth, with `manifest.csv` and `labels.csv`."""

    def files() -> Iterator[File]:
        manifest, labels = ["casualty,tooth_volume_mm3,dose_gy"], ["file,label"]
        for name, sitting in calibration_sittings(instrument, seed, teeth, scans):
            manifest.append(f"{name},{sitting.person.volume_mm3},{sitting.person.dose_gy}")
            labels += [f"{_stem(name, number)}.DSC,{label}" for number, label in enumerate(sitting.labels, 1)]
            yield from _sitting_files(name, sitting)
        yield "labels.csv", _table(labels)
        yield "manifest.csv", _table(manifest)

    return zip_files(files())


def incident_archive(
    instrument: Instrument, seed: int, people: int = 160, scans: int = 22, max_dose_gy: float = 30.0
) -> tuple[bytes, Truth]:
    """A folder a person, with `manifest.csv`."""
    truth = Truth()

    def files() -> Iterator[File]:
        manifest = ["casualty,tooth_volume_mm3"]
        for name, sitting in incident_sittings(instrument, seed, people, scans, max_dose_gy):
            manifest.append(f"{name},{sitting.person.volume_mm3}")
            truth.doses_gy[name] = sitting.person.dose_gy
            truth.labels |= {f"{_stem(name, number)}.DSC": label for number, label in enumerate(sitting.labels, 1)}
            if not sitting.person.seating:
                truth.never_seated.add(name)
            yield from _sitting_files(name, sitting)
        yield "manifest.csv", _table(manifest)

    return zip_files(files()), truth


def person_files(
    instrument: Instrument, tag: str, person: Person | float, seed: int, scans: int = 22, first_number: int = 1
) -> dict[str, bytes]:
    """Clean scans of one person, by path. A bare dose stands for a usual tooth of 110 mm³."""
    person = person if isinstance(person, Person) else Person(person)
    sitting = simulate_sitting(instrument, person, np.random.default_rng((seed, 3)), scans)
    return dict(_sitting_files(tag, sitting, first_number))


def _stem(name: str, number: int) -> str:
    return f"{name}/{name}_{number:03}"


def _table(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _sitting_files(name: str, sitting: Sitting, first_number: int = 1) -> Iterator[File]:
    for number, spectrum in enumerate(sitting.spectra, first_number):
        yield f"{_stem(name, number)}.DSC", _descriptor(spectrum)
        yield f"{_stem(name, number)}.DTA", spectrum.intensity.astype(">f8").tobytes()


def _descriptor(spectrum: Spectrum) -> bytes:
    assert spectrum.frequency_ghz and spectrum.gain and spectrum.modulation_mt and spectrum.power_mw
    first, last = spectrum.field_mt[0] * 10, spectrum.field_mt[-1] * 10
    return (
        "#DESC\t1.2 * DESCRIPTOR INFORMATION\n"
        "DSRC\tEXP\nBSEQ\tBIG\nIKKF\tREAL\nXTYP\tIDX\nYTYP\tNODATA\nZTYP\tNODATA\nIRFMT\tD\n"
        f"XPTS\t{len(spectrum.field_mt)}\nXMIN\t{first:.6f}\nXWID\t{last - first:.6f}\n"
        "TITL\t'Simulated'\nIRNAM\t'Intensity'\nXNAM\t'Field'\nIRUNI\t''\nXUNI\t'G'\n"
        "#SPL\t1.2 * STANDARD PARAMETER LAYER\n"
        "EXPT    CW\nOXS1    IADC\nAXS1    B0VL\nAXS2    NONE\nAVGS    1\n"
        f"MWFQ    {spectrum.frequency_ghz * 1e9:.6e}\nMWPW    {spectrum.power_mw / 1e3:g}\n"
        f"RCAG    {20 * math.log10(spectrum.gain):g}\nB0MA    {spectrum.modulation_mt / 1e3:g}\n"
    ).encode()
