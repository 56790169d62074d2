from dataclasses import replace

import numpy as np
import pytest

from apps.core.errors import InputError
from apps.triage.science.proposing import propose_labels
from apps.triage.science.simulator import NO_MARKER, Instrument, Person
from apps.triage.science.vocabulary import Label
from tests.triage.science.support import (
    agreement,
    outside_instrument,
    scans_of,
    simulated_teeth,
    with_proposed_labels,
)


@pytest.mark.parametrize("instrument", [Instrument(), NO_MARKER], ids=lambda instrument: instrument.name)
def test_proposals_match_the_true_labels(instrument):
    teeth = simulated_teeth(instrument, seed=5, teeth=12, scans=24)
    assert agreement(teeth, with_proposed_labels(teeth)) > 0.98


def test_proposals_on_an_instrument_from_another_simulator(shared_data):
    teeth, _ = outside_instrument(shared_data / "epr" / "second-instrument")
    assert agreement(teeth, with_proposed_labels(teeth)) > 0.99


def test_clean_scans_stay_valid_beside_a_flat_one_and_a_tooth_that_never_sat():
    teeth = simulated_teeth(Instrument(), seed=5, teeth=12, scans=1)
    for seed, tooth in enumerate(teeth):
        tooth.labels = []
        tooth.spectra = scans_of(Person(tooth.dose_gy, tooth.volume_mm3, seating=float(seed != 5)), 12, seed)
    teeth[1].spectra[3] = replace(teeth[1].spectra[3], intensity=np.zeros(1024))
    proposals = propose_labels(teeth)
    assert proposals[1][3] == (Label.DISTURBED, 1.0)
    assert {label for label, _ in proposals.pop(5)} == {Label.NO_SIGNAL}
    assert np.mean([label == Label.VALID for own in proposals for label, _ in own]) > 0.97
    assert all(1 / 3 <= confidence <= 1 for own in proposals for _, confidence in own)


def test_too_few_teeth_are_refused():
    with pytest.raises(InputError, match="at least 6"):
        propose_labels(simulated_teeth(Instrument(), seed=5, teeth=4, scans=12))
