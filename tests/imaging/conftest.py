import pytest


@pytest.fixture
def department(member):
    from tests.imaging.department import Department

    return Department(member)
