import io
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apps.uploads import blobs
from apps.uploads.models import Chunk

CONTENT = random.Random(0).randbytes(2 * blobs.CHUNK_BYTES + 1000)
near_a_boundary = st.builds(
    lambda chunk, step: max(chunk * blobs.CHUNK_BYTES + step, 0), st.integers(0, 3), st.integers(-3, 1003)
)


@pytest.fixture
def blob(db):
    return blobs.store(io.BytesIO(CONTENT))


def test_equal_content_is_stored_once_and_comes_back_whole(blob):
    assert blobs.store(io.BytesIO(CONTENT)) == blob
    assert Chunk.objects.count() == 3
    assert b"".join(blobs.stream(blob)) == blobs.read(blob) == CONTENT


def test_an_empty_file_is_stored(db):
    assert blobs.read(blobs.store(io.BytesIO())) == b""


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(near_a_boundary, near_a_boundary), max_size=4))
def test_ranges_read_like_slices(blob, ranges):
    assert blobs.read_ranges(blob.pk, ranges) == [CONTENT[offset : offset + length] for offset, length in ranges]
