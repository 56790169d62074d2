"""Training pairs turned into examples, which wait on disk so that memory does not limit a cohort."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.method import Progress
from apps.imaging.science.preparation import Example, Prepared, example_of, prepare
from apps.imaging.science.refusals import naming_patient
from apps.imaging.science.registration import align
from apps.imaging.science.volume import Pair

HELD_OUT_SHARE = 0.2
LEAST_CT_COVERAGE = 0.05


def examples_of(pairs: Sequence[Pair], scratch: Path, progress: Progress) -> list[Example]:
    """One example a pair, in order. They keep a T2 only if every pair has one."""
    examples = []
    for number in range(len(pairs)):
        progress(number / len(pairs), "Registering the pairs")
        pair = pairs[number]
        with naming_patient(pair.patient):
            ct = align(pair.ct, pair.t1, fill=np.nan)
            progress((number + 0.4) / len(pairs), "Registering the pairs")
            t2 = None if pair.t2 is None else align(pair.t2, pair.t1, fill=0)
            progress((number + 0.8) / len(pairs), "Registering the pairs")
            example = example_of(pair.patient, prepare(pair.t1, t2), ct)
            _require_hounsfield_units(example)
        examples.append(_on_disk(example, scratch / str(number)))
    shared = min((len(example.prepared.channels) for example in examples), default=1)
    return [replace(one, prepared=replace(one.prepared, channels=one.prepared.channels[:shared])) for one in examples]


def held_out_patients(examples: Sequence[Example], seed: int) -> set[str]:
    patients = sorted({example.patient for example in examples})
    if len(patients) < 2:
        raise InputError("Training needs pairs of at least 2 patients, so that one can be held out to score it.")
    count = max(1, round(HELD_OUT_SHARE * len(patients)))
    return {patients[index] for index in np.random.default_rng(seed).permutation(len(patients))[:count]}


def _require_hounsfield_units(example: Example) -> None:
    head = example.prepared.outline
    if example.known[head].mean() < LEAST_CT_COVERAGE:
        raise InputError("The CT covers almost none of the head in the MR.")
    typical = np.median(example.hu[head & example.known])
    if abs(typical) > 200:
        raise InputError(f"The CT reads {typical:.0f} where the MR shows soft tissue. Is it this head, and in HU?")


def _on_disk(example: Example, folder: Path) -> Example:
    folder.mkdir()

    def mapped(name: str, values: np.ndarray) -> np.ndarray:
        np.save(folder / name, values, allow_pickle=False)
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))

    mr = example.prepared
    prepared = Prepared(mapped("channels", mr.channels), mapped("outline", mr.outline), mr.index_to_lps)
    return Example(example.patient, prepared, mapped("hu", example.hu), mapped("known", example.known))
