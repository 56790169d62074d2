import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save

from apps.core.errors import InputError
from apps.imaging.science.cohort import examples_of
from apps.imaging.science.pipeline import check_arrays, synthesise, train, validate
from apps.imaging.science.refusals import LeftOut
from apps.imaging.science.unet import network, patches, training
from apps.imaging.science.volume import Volume
from tests.imaging.science.small_heads import Shelf, head, ignore, misplaced, reordered, sliced


class Crash(Exception):
    pass


def slices(*seeds):
    return [sliced(head(seed), axis) for seed in seeds for axis in range(3)]


def run(pairs, method="unet", *, effort=0.001, progress=ignore, checkpoints=None):
    headers = [{}] * len(pairs)
    return train(method, pairs, headers, seed=0, progress=progress, checkpoints=checkpoints or Shelf(), effort=effort)


@pytest.fixture(scope="module")
def trained():
    return run(slices(0, 1, 2), effort=0.07)


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(training, "FEWEST_STEPS", 4)
    monkeypatch.setattr(patches, "BATCH", 2)


def test_the_report_is_on_a_held_out_patient_and_beats_water(trained):
    report = json.loads(json.dumps(trained.report, allow_nan=False))
    assert (len(report["patients"]), report["training_patients"]) == (1, 2)
    assert report["rows"].keys() == {"model", "water"}
    assert report["rows"]["model"]["mae_hu"] < 0.8 * report["rows"]["water"]["mae_hu"]
    assert "held out 1 of the 3" in report["notes"][-1]


def test_central_slices_teach_a_whole_head(trained):
    pair = head(3)
    made = synthesise("unet", trained.arrays, pair.t1, pair.t2, {}, ignore)
    hu, true, body = made.hu.voxels, pair.ct.voxels, pair.mask.voxels > 0
    assert hu.shape == pair.t1.voxels.shape
    assert np.array_equal(made.hu.index_to_lps, pair.t1.index_to_lps)
    assert np.mean(hu[~body] < -500) > 0.97
    vault = np.s_[:, :, np.flatnonzero(body.any(axis=(0, 1)))[-10] :]
    under_bone = (true[vault] > 250).any(axis=2)
    assert (hu[vault] > 250).any(axis=2)[under_bone].mean() > 0.9
    error, doubtful = np.abs(hu - true)[body], made.uncertainty.voxels[body] > np.median(made.uncertainty.voxels[body])
    assert error[doubtful].mean() > 3 * error[~doubtful].mean()


def test_the_answer_does_not_depend_on_the_order_of_storage(trained):
    pair = sliced(head(3), 0)
    plain = synthesise("unet", trained.arrays, pair.t1, pair.t2, {}, ignore).hu
    other = synthesise("unet", trained.arrays, reordered(pair.t1), pair.t2, {}, ignore).hu
    assert np.abs(reordered(plain).voxels - other.voxels).mean() < 1


def test_float32_agrees_with_bfloat16(trained, monkeypatch):
    pair = sliced(head(3), 2)
    answers = []
    for fast in (False, True):
        monkeypatch.setattr(network, "has_fast_bfloat16", lambda device, fast=fast: fast)
        answers.append(synthesise("unet", trained.arrays, pair.t1, pair.t2, {}, ignore).hu.voxels)
    assert 0 < np.abs(answers[0] - answers[1]).mean() < 5


def test_a_new_cohort_is_scored_alike_with_and_without_masks(trained):
    pairs = slices(3)
    masked = validate("unet", trained.arrays, pairs, ignore)
    bare = validate("unet", trained.arrays, [replace(pair, mask=None) for pair in pairs], ignore)
    assert (masked["training_patients"], masked["notes"]) == (3, [])
    assert [one["patient"] for one in masked["patients"]] == ["phantom-3"]
    assert bare["rows"]["model"]["mae_soft_hu"] == pytest.approx(masked["rows"]["model"]["mae_soft_hu"], rel=0.2)
    assert "3 of 3 pairs had no mask" in bare["notes"][0]


def test_a_displaced_ct_is_registered_before_it_is_learnt():
    (example,) = examples_of([replace(head(0, misregistered=True), t2=None)], LeftOut(), ignore).values()
    (truth,) = examples_of([replace(head(0), t2=None)], LeftOut(), ignore).values()
    assert np.abs(example.hu - truth.hu)[truth.prepared.outline & example.known].mean() < 40


def test_a_model_of_t1_with_t2_asks_for_the_t2(trained):
    with pytest.raises(InputError) as refusal:
        synthesise("unet", trained.arrays, head(3).t1, None, {}, ignore)
    assert refusal.value.needs == ["series_t2"]


def test_one_pair_without_t2_makes_a_model_of_t1_alone(few_steps):
    first, *others = slices(0, 1)
    model = run([replace(first, t2=None), *others])
    assert not model.uses_t2
    assert not check_arrays("unet", model.arrays)


def test_masks_have_no_part_in_training(few_steps):
    pairs = slices(0, 1)
    masked, bare = run(pairs), run([replace(pair, mask=None) for pair in pairs])
    assert save(masked.arrays) == save(bare.arrays)


@pytest.mark.parametrize("crash_at", [0.25, 0.7])
def test_training_resumes_exactly_after_a_crash(few_steps, monkeypatch, crash_at):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    pairs, shelf, steps = slices(0, 1)[::3], Shelf(), []

    def crash(share, text):
        if share > crash_at:
            raise Crash

    with pytest.raises(Crash):
        run(pairs, progress=crash, checkpoints=shelf)
    shelf.arrays = load(save(shelf.arrays))
    resumed = run(pairs, checkpoints=shelf, progress=lambda share, text: steps.append((share, text)))
    unbroken = run(pairs)
    assert save(resumed.arrays) == save(unbroken.arrays)
    assert resumed.report == unbroken.report
    assert min(share for share, text in steps if text == "Training the U-Net") > crash_at


def test_the_stack_is_reported_beside_its_learners():
    model = run(slices(0, 1, 2)[2::3], "stacked", effort=0.01)
    assert model.report["rows"].keys() == {"model", "water", "network", "forest", "neighbours"}
    assert check_arrays("stacked", load(save(model.arrays)))
    with pytest.raises(InputError):
        check_arrays("unet", model.arrays)


@pytest.mark.parametrize(("method", "seeds"), [("unet", ()), ("unet", (0,)), ("stacked", (0, 1))])
def test_too_few_patients_are_refused(method, seeds):
    with pytest.raises(InputError, match=r"at least \d patients"):
        run(slices(*seeds), method)


def test_a_ct_that_is_not_in_hu_is_refused_by_name():
    good, bad = slices(0, 1)[2::3]
    with pytest.raises(InputError, match=r"phantom-1.*in HU"):
        run([good, replace(bad, ct=Volume(bad.ct.voxels + 1024, bad.ct.index_to_lps))])


def test_a_pair_that_cannot_be_registered_is_left_out_and_changes_nothing(few_steps):
    bad, *good = slices(2, 0, 1)[2::3]
    with_it, without = run([misplaced(bad), *good]), run(good)
    assert save(with_it.arrays) == save(without.arrays)
    assert with_it.report["rows"] == without.report["rows"]
    assert "left out of the training. phantom-2: A single slice cannot be registered" in with_it.report["notes"][0]


def test_a_validation_leaves_out_what_cannot_be_registered_unless_nothing_remains(trained):
    good, bad = slices(3, 2)[2::3]
    report = validate("unet", trained.arrays, [misplaced(bad), good], ignore)
    assert ([one["patient"] for one in report["patients"]], "phantom-2" in report["notes"][0]) == (["phantom-3"], True)
    with pytest.raises(InputError, match="phantom-2: A single slice"):
        validate("unet", trained.arrays, [misplaced(bad)], ignore)


def test_a_stored_model_is_accepted(trained):
    assert check_arrays("unet", load(save(trained.arrays)))


@pytest.mark.parametrize("name", ["weights/head.weight", "profile/contrast", "training_patients"])
@pytest.mark.parametrize("damage", ["missing", "misshapen", "not finite"])
def test_a_damaged_model_is_refused(trained, name, damage):
    arrays = dict(trained.arrays)
    values = arrays.pop(name)
    if damage != "missing":
        arrays[name] = np.zeros((3, 5)) if damage == "misshapen" else values * np.nan
    with pytest.raises(InputError):
        check_arrays("unet", arrays)
