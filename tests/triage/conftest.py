import pytest

from tests.triage.station import Station


@pytest.fixture
def uncalibrated(member):
    return Station(member)


@pytest.fixture
def station(uncalibrated):
    uncalibrated.approve(uncalibrated.calibrate())
    return uncalibrated
