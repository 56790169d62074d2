import pytest

from apps.triage.science.calibrate import calibrate
from apps.triage.science.dosimeter import Dosimeter
from apps.triage.science.simulator import Instrument
from apps.triage.science.vocabulary import Method
from tests.triage.science.support import simulated_teeth


@pytest.fixture(scope="session")
def calibrated():
    return calibrate(simulated_teeth(Instrument(), seed=1, teeth=33, scans=36), seed=1)


@pytest.fixture(scope="session")
def dosimeter(calibrated):
    return Dosimeter(calibrated.arrays)


@pytest.fixture(scope="session")
def paper(calibrated):
    return Dosimeter(calibrated.arrays, Method.PAPER)


@pytest.fixture(scope="session", params=list(Method))
def either(calibrated, request):
    return Dosimeter(calibrated.arrays, request.param)
