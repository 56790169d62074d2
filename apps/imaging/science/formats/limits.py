"""How large an image may be. Sizes are checked as declared, before any voxel is decoded."""

import math
import zlib
from collections.abc import Sequence

from apps.core.errors import InputError

MAX_VOXELS = 512 * 512 * 600
MAX_SIDE = 4096
MAX_DEFLATED_BYTES = 128 * 2**20
MAX_EXTENT_MM = 3000
MIN_SPACING_MM = 0.01


def check_shape(shape: Sequence[int]) -> None:
    size = " × ".join(map(str, shape))
    if min(shape) < 1:
        raise InputError(f"An image of {size} voxels is empty.")
    if max(shape) > MAX_SIDE or math.prod(shape) > MAX_VOXELS:
        raise InputError(f"{size} voxels is too large: the limit is {MAX_VOXELS:,} in all and {MAX_SIDE:,} a side.")


def inflate(compressed: bytes, size: int) -> bytes:
    """At most `size` bytes of a zlib or gzip stream, whose checksum must hold if it ends there."""
    return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(compressed, size + 1)[:size]


def check_inflated_size(deflated: bytes) -> None:
    if len(zlib.decompressobj(-zlib.MAX_WBITS).decompress(deflated, MAX_DEFLATED_BYTES + 1)) > MAX_DEFLATED_BYTES:
        raise InputError(f"A deflated DICOM file may expand to {MAX_DEFLATED_BYTES // 2**20} MB at most.")
