import numpy as np
import pytest
from safetensors.numpy import load, save

from apps.core.errors import InputError
from apps.imaging.science import stacked
from apps.imaging.science.metrics import score
from apps.imaging.science.phantom import make_head
from apps.imaging.science.preparation import Prepared, example_of, prepare
from apps.imaging.science.stacked import forest, training
from apps.imaging.science.stacked.features import _median_of_nine
from apps.imaging.science.stacked.sections import cut
from apps.imaging.science.volume import Volume


class Checkpoints:
    def __init__(self, arrays=None):
        self.saved = [arrays]

    def load(self):
        return self.saved[-1]

    def save(self, arrays):
        self.saved.append(arrays)


def ignore(share, message):
    pass


def slices(seed, with_t2=False):
    head = make_head(seed, spacing_mm=2.0)
    for window in (np.s_[:, :, 70:71], np.s_[:, 60:61, :]):
        t1, t2, ct = (Volume(image.voxels[window], image.index_to_lps) for image in (head.t1, head.t2, head.ct))
        yield example_of(head.patient, prepare(t1, t2 if with_t2 else None), ct)


def fit(examples, checkpoints=None, progress=ignore):
    return stacked.fit(examples, seed=0, progress=progress, checkpoints=checkpoints or Checkpoints(), effort=0.02)


def gain_over_water(hu, example):
    inside = example.prepared.outline & (example.hu > -900)
    return 1 - score(hu, example.hu, inside)["mae_hu"] / np.abs(example.hu[inside]).mean()


@pytest.fixture(scope="module")
def examples():
    return [example for seed in range(3) for example in slices(seed)]


@pytest.fixture(scope="module")
def checkpoints():
    return Checkpoints()


@pytest.fixture(scope="module")
def model(examples, checkpoints):
    return load(save(fit(examples, checkpoints)))


@pytest.fixture(scope="module")
def unseen():
    return next(slices(7))


def test_the_stack_and_each_learner_beat_water_on_a_new_patient(model, unseen):
    maps = stacked.predict(model, unseen.prepared, ignore)
    assert list(maps) == ["hu", "network", "forest", "neighbours"]
    for hu in maps.values():
        assert gain_over_water(hu, unseen) > 0.3
        assert (hu[~unseen.prepared.outline] == -1000).all()


def test_a_t2_is_used_and_then_required(unseen):
    both = fit([example for seed in range(3) for example in slices(seed, with_t2=True)])
    tested = next(slices(7, with_t2=True))
    assert stacked.channel_count(both) == 2
    assert gain_over_water(stacked.predict(both, tested.prepared, ignore)["hu"], tested) > 0.3
    with pytest.raises(InputError, match="T2"):
        stacked.predict(both, unseen.prepared, ignore)


def test_a_model_of_slices_predicts_every_voxel_of_a_volume(model):
    ball = np.linalg.norm(np.indices((16, 16, 16)) - 7.5, axis=0) < 7
    maps = stacked.predict(model, Prepared(ball[None].astype(np.float32), ball, np.eye(4)), ignore)
    assert np.array_equal(maps["network"] != -1000, ball)


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 2), (2,)])
def test_sections_hold_each_voxel_once(axes):
    outline = np.random.default_rng(0).uniform(size=(9, 11, 13)) < 0.8
    counts = np.zeros(outline.shape, int)
    for section in cut(outline, axes):
        assert section.axis in axes
        section.of(counts)[section.chosen] += 1
    assert np.array_equal(counts, outline)


def test_the_blend_trusts_no_learner_for_having_seen_its_patients():
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(4), 200)
    features = (10 * np.eye(8)[patient] + random.normal(size=(800, 8))).astype(np.float32)
    sample = training._Sample(features, np.float32([0, 300, 600, 900])[patient], patient, [2])
    blend = training._fit_blend(features, sample, random, 0.01, ignore)
    assert np.abs(blend[:-1]).max() < 0.01


def test_a_resumed_training_gives_the_same_model(examples, model, checkpoints):
    messages = set()
    resumed = fit(examples, Checkpoints(checkpoints.saved[2]), lambda share, message: messages.add(message))
    assert resumed.keys() == model.keys()
    assert all(np.array_equal(resumed[name], model[name]) for name in model)
    assert "Training the network" not in messages


def test_one_patient_is_refused(examples):
    with pytest.raises(InputError, match="two patients"):
        fit(examples[:2])


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("forest.children", lambda array: array + 1000),
        ("forest.children", lambda array: -array),
        ("forest.feature", lambda array: array + 1000),
        ("forest.roots", lambda array: array[:0]),
        ("forest.threshold", lambda array: array[1:]),
        ("network.weights1", lambda array: array * np.nan),
        ("neighbours.points", lambda array: array[:, 1:]),
        ("axes", lambda array: array + 3),
        ("blend", lambda array: array.astype(int)),
    ],
)
def test_damaged_arrays_are_refused(model, unseen, name, damage):
    with pytest.raises(InputError, match=name):
        stacked.predict(model | {name: damage(model[name])}, unseen.prepared, ignore)


def test_a_cycle_in_a_tree_cannot_hold_up_prediction(model):
    cyclic = model | {"forest.children": np.zeros_like(model["forest.children"])}
    features = np.zeros((5, model["scaling"].shape[1]), np.float32)
    assert (forest.Predictor(cyclic, features.shape[1])(features) == model["forest.hu"][0]).all()


def test_the_sorting_network_finds_the_median():
    values = np.random.default_rng(0).normal(size=(9, 500))
    assert np.array_equal(_median_of_nine(list(values)), np.median(values, axis=0))
