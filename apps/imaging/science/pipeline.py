"""Training a pseudo-CT model, validating it, and making a pseudo-CT."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress, part_of
from apps.imaging.science import doubts, unet
from apps.imaging.science.cohort import examples_of, held_out_patients
from apps.imaging.science.grids import Grid
from apps.imaging.science.method import Arrays, Checkpoints, filed_under, found_under
from apps.imaging.science.phantom import make_head
from apps.imaging.science.preparation import prepare
from apps.imaging.science.refusals import LeftOut, Listener
from apps.imaging.science.trained import LEARNERS, Model
from apps.imaging.science.validation import Report, report_on
from apps.imaging.science.vocabulary import Method
from apps.imaging.science.volume import Pair, Volume

EFFORT_BEFORE_SCORING = 0.5
FEWEST_PATIENTS = {
    Method.UNET: (2, "to learn on and to score on"),
    Method.STACKED: (3, "to learn on, to blend on and to score on"),
}


@dataclass(frozen=True, slots=True)
class Trained:
    arrays: Arrays
    report: Report
    uses_t2: bool


@dataclass(frozen=True, slots=True)
class Synthesis:
    hu: Volume
    uncertainty: Volume | None
    """The absolute error to expect, in HU."""
    doubts: list[str]


@dataclass(frozen=True, slots=True)
class _Round:
    """The checkpoints of one round of training, stored along with what earlier rounds left."""

    name: str
    checkpoints: Checkpoints
    earlier: Arrays

    def load(self) -> Arrays | None:
        return found_under(self.name, self.checkpoints.load() or {}) or None

    def save(self, arrays: Arrays) -> None:
        self.checkpoints.save(self.earlier | filed_under(self.name, arrays))


def train(
    method: str,
    pairs: Sequence[Pair],
    headers: Sequence[dict[str, Any]],
    *,
    seed: int,
    progress: Progress,
    checkpoints: Checkpoints,
    effort: float = 1.0,
    on_left_out: Listener | None = None,
) -> Trained:
    """Trains without a fifth of the patients, scores on them, then trains on everyone.

    `headers` describe the T1 of each pair. After a crash, call it again with the same arguments.
    """
    method = Method(method)
    learner = LEARNERS[method]
    first_effort = effort * EFFORT_BEFORE_SCORING
    left_out = LeftOut(on_left_out)
    usable = examples_of(pairs, left_out, part_of(progress, 0, 0.08))
    examples = list(usable.values())
    patients = len({example.patient for example in examples})
    fewest, purpose = FEWEST_PATIENTS[method]
    if patients < fewest:
        raise left_out.refusal(f"This method needs pairs of at least {fewest} patients: {purpose}.")
    held_out = held_out_patients(examples, seed)
    scored = found_under("scored", checkpoints.load() or {})
    if not scored:
        weights = learner.fit(
            [example for example in examples if example.patient not in held_out],
            seed=seed,
            progress=part_of(progress, 0.08, 0.46),
            checkpoints=_Round("first", checkpoints, {}),
            effort=first_effort,
        )
        tested = [number for number, example in usable.items() if example.patient in held_out]
        first = Model(method, weights, {}, patients - len(held_out))
        report = report_on(first, pairs, tested, LeftOut(), part_of(progress, 0.46, 0.5))
        scored = filed_under("weights", weights) | {"report": np.array(bytearray(json.dumps(report), "ascii"))}
        checkpoints.save(filed_under("scored", scored))
    final = _Round("final", checkpoints, filed_under("scored", scored))
    rest = part_of(progress, 0.5, 0.98)
    if method is Method.UNET:
        start, left = found_under("weights", scored), effort - first_effort
        weights = unet.fit(examples, seed=seed + 1, progress=rest, checkpoints=final, effort=left, start=start)
    else:
        weights = learner.fit(examples, seed=seed, progress=rest, checkpoints=final, effort=effort)
    progress(0.98, "Describing the training data")
    profile = doubts.profile([example.prepared for example in examples], [headers[number] for number in usable])
    model = Model(method, weights, profile, patients)
    report = json.loads(scored["report"].tobytes())
    report["notes"] += left_out.notes("the training")
    report["notes"].append(
        f"These figures are from a first round of training that held out {len(held_out)} of the {patients} patients. "
        f"A second round used all {patients}, so validate this model on other patients only."
    )
    return Trained(model.arrays(), report, model.uses_t2)


def validate(
    method: str, arrays: Arrays, pairs: Sequence[Pair], progress: Progress, on_left_out: Listener | None = None
) -> Report:
    return report_on(Model.from_arrays(method, arrays), pairs, range(len(pairs)), LeftOut(on_left_out), progress)


def synthesise(
    method: str, arrays: Arrays, t1: Volume, t2: Volume | None, header: dict[str, Any], progress: Progress
) -> Synthesis:
    """A pseudo-CT on the grid of the T1. A model trained on T1 alone ignores a T2."""
    model = Model.from_arrays(method, arrays)
    progress(0, "Preparing the MR")
    prepared = model.prepare(t1, t2)
    maps = model.predict(prepared, Grid.of(t1), part_of(progress, 0.15, 0.9))
    progress(0.9, "Comparing the MR with the training data")
    return Synthesis(
        hu=Volume(maps["hu"], t1.index_to_lps),
        uncertainty=Volume(maps["uncertainty"], t1.index_to_lps) if "uncertainty" in maps else None,
        doubts=doubts.doubts(prepared, t1, header, model.profile),
    )


def check_arrays(method: str, arrays: Arrays) -> bool:
    """Tries an imported model on a slice of the phantom, and answers whether it needs a T2."""
    if not all(values.dtype.kind in "biuf" and np.isfinite(values).all() for values in arrays.values()):
        raise InputError("The model holds values that are not finite numbers.")
    model = Model.from_arrays(method, arrays)
    head = make_head(seed=0, spacing_mm=4.0).t1
    middle = head.voxels.shape[2] // 2
    t1 = Volume(head.voxels[:, :, middle : middle + 1], head.index_to_lps)
    try:
        prepared = prepare(t1, t1 if model.uses_t2 else None)
        maps = model.predict(prepared, Grid.of(t1), lambda done, doing: None)
        doubts.doubts(prepared, t1, {}, model.profile)
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, RuntimeError) as error:
        raise InputError("The model's arrays do not fit its method.") from error
    if not all(np.isfinite(values).all() for values in maps.values()):
        raise InputError("The model gives values that are not finite numbers.")
    return model.uses_t2
