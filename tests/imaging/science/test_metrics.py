import json

import numpy as np
import pytest

from apps.core.errors import InputError
from apps.imaging.science.metrics import pool, score


def scored(predicted, true):
    predicted, true = (np.reshape(values, (-1, 1, 1)).astype(float) for values in (predicted, true))
    return score(predicted, true, np.ones(true.shape))


def test_a_worked_example():
    result = scored([-900, 10, 300, 800], [-1000, 0, 10, 1000])
    assert (result["mae_hu"], result["mean_error_hu"]) == (150, 50)
    assert (result["mae_air_hu"], result["mae_soft_hu"], result["mae_bone_hu"]) == (100, 150, 200)
    assert result["bone_dice"] == pytest.approx(2 / 3)
    assert result["psnr_db"] == pytest.approx(10 * np.log10(4024**2 / 33550))
    assert result["bins"] == {"centre_hu": [-990, 10, 1010], "mae_hu": [100, 150, 200]}


def test_only_the_mask_is_scored():
    true = np.arange(64.0).reshape(8, 8, 1)
    result = score(np.where(true < 32, true + 5, -true), true, true < 32)
    assert result["mae_hu"] == 5
    assert result["correlation"] == pytest.approx(1)


@pytest.mark.parametrize("shape", [(20, 20, 20), (1, 30, 30), (30, 30, 1)])
def test_ssim_agrees_with_scikit_image(shape):
    reference = pytest.importorskip("skimage.metrics").structural_similarity
    random = np.random.default_rng(0)
    true = random.uniform(-500, 1500, shape)
    predicted = true + random.uniform(-500, 500, shape)
    mask = np.zeros(shape, bool)
    mask[tuple(slice(3, -3) if size > 1 else slice(None) for size in shape)] = True
    expected = reference(predicted.squeeze() + 1024, true.squeeze() + 1024, data_range=4024)
    assert score(predicted, true, mask)["ssim"] == pytest.approx(expected, abs=1e-4)


def test_what_cannot_be_measured_is_none():
    result = json.loads(json.dumps(scored([0, 0], [0, 0]), allow_nan=False))
    unmeasured = {name for name, value in result.items() if value is None}
    assert unmeasured == {"mae_air_hu", "mae_bone_hu", "correlation", "psnr_db", "bone_dice"}


def test_pooling_weighs_cases_equally_and_skips_the_unmeasured():
    pooled = pool([scored([10] * 9, [0] * 9), scored([30, 530], [0, 500])])
    assert (pooled["mae_hu"], pooled["mae_bone_hu"], pooled["mae_air_hu"]) == (20, 30, None)
    assert pooled["bins"] == {"centre_hu": [10, 510], "mae_hu": [20, 30]}


def test_an_empty_mask_is_refused():
    with pytest.raises(InputError, match="empty"):
        score(*np.zeros((3, 4, 4, 4)))
