"""Named arrays as blobs, in safetensors, so that nothing is ever unpickled."""

import io
from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from apps.uploads import blobs
from apps.uploads.models import Blob


def store_arrays(arrays: Mapping[str, np.ndarray]) -> Blob:
    content = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    return blobs.store(io.BytesIO(content))


def read_arrays(blob: Blob) -> dict[str, np.ndarray]:
    return safetensors.numpy.load(blobs.read(blob))
