"""Training pairs turned into examples, which wait on disk so that memory does not limit a cohort."""

from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.imaging.science.preparation import Example, Prepared, example_of, prepare
from apps.imaging.science.refusals import LeftOut
from apps.imaging.science.registration import align
from apps.imaging.science.volume import Pair

HELD_OUT_SHARE = 0.2
LEAST_CT_COVERAGE = 0.05
ALIGNMENT = 64

Place = tuple[int, tuple[int, ...], np.dtype]


def examples_of(pairs: Sequence[Pair], left_out: LeftOut, progress: Progress) -> dict[int, Example]:
    """By number, each pair that can be used. They keep a T2 only if all of them have one."""
    stored = {}
    # A file without a name leaves no images behind, even if the process is killed.
    with TemporaryFile() as file:
        for number, patient, one in left_out.attempt_each(_example, pairs, range(len(pairs)), progress):
            places = [_append(file, part) for part in (one.prepared.channels, one.prepared.outline, one.hu, one.known)]
            stored[number] = patient, one.prepared.index_to_lps, places
        if not stored:
            return {}
        file.flush()
        mapped = np.memmap(file, np.uint8, mode="r+")
    shared_channels = min(places[0][1][0] for _, _, places in stored.values())
    examples = {}
    for number, (patient, index_to_lps, places) in stored.items():
        channels, outline, hu, known = (np.ndarray(shape, dtype, mapped, offset) for offset, shape, dtype in places)
        examples[number] = Example(patient, Prepared(channels[:shared_channels], outline, index_to_lps), hu, known)
    return examples


def held_out_patients(examples: Sequence[Example], seed: int) -> set[str]:
    patients = sorted({example.patient for example in examples})
    count = max(1, round(HELD_OUT_SHARE * len(patients)))
    return {patients[index] for index in np.random.default_rng(seed).permutation(len(patients))[:count]}


def _require_hounsfield_units(example: Example) -> None:
    head = example.prepared.outline
    if example.known[head].mean() < LEAST_CT_COVERAGE:
        raise InputError("The CT covers almost none of the head in the MR.")
    typical = np.median(example.hu[head & example.known])
    if abs(typical) > 200:
        raise InputError(f"The CT reads {typical:.0f} where the MR shows soft tissue. Is it this head, and in HU?")


def _example(pair: Pair, progress: Progress) -> Example:
    progress(0, "Registering the pairs")
    ct = align(pair.ct, pair.t1, fill=np.nan)
    progress(0.4, "Registering the pairs")
    t2 = None if pair.t2 is None else align(pair.t2, pair.t1, fill=0)
    progress(0.8, "Registering the pairs")
    example = example_of(pair.patient, prepare(pair.t1, t2), ct)
    _require_hounsfield_units(example)
    return example


def _append(file: IO[bytes], values: np.ndarray) -> Place:
    offset = file.tell()
    file.write(values.tobytes())
    file.write(bytes(-file.tell() % ALIGNMENT))
    return offset, values.shape, values.dtype
