import pytest
from hypothesis import settings

from tests.reference_data import REFERENCE_DATA

pytest_plugins = ["tests.services", "tests.people"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    if not REFERENCE_DATA.is_dir():
        pytest.skip("The reference data is absent: set RADWEB_TEST_DATA to its folder.")
    return REFERENCE_DATA


def pytest_collection_modifyitems(items):
    """Whole servers first, so that quick tests fill the end, and neither process waits for the other."""
    items.sort(
        key=lambda item: item.path.parent.name not in ("browser", "faults", "launcher", "compatibility", "operation")
    )
