import pytest

from tests.respiration.clinic import Clinic


@pytest.fixture
def clinic(member):
    return Clinic(member)
