import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.services", "tests.people"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.getenv("RADWEB_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("The reference data is absent: set RADWEB_TEST_DATA to its folder.")
    return folder
