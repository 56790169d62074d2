import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save
from sklearn.svm import SVC

from apps.core.errors import InputError
from apps.triage.science import volume
from apps.triage.science.calibrate import calibrate
from apps.triage.science.dosimeter import Dosimeter
from apps.triage.science.paper import GAMMA
from apps.triage.science.simulator import INSTRUMENTS, NO_MARKER, Instrument, Person
from apps.triage.science.training.paper import learn_svm
from apps.triage.science.vocabulary import Decision, Label, Method
from tests.triage.science.support import scans_of, simulated_teeth, triage

TEETH = simulated_teeth(Instrument(), seed=2, teeth=11, scans=20)


def with_spectra(teeth, **settings):
    return [replace(tooth, spectra=[replace(spectrum, **settings) for spectrum in tooth.spectra]) for tooth in teeth]


def only_valid(tooth):
    spectra = [spectrum for spectrum, label in zip(tooth.spectra, tooth.labels, strict=True) if label == Label.VALID]
    return replace(tooth, spectra=spectra, labels=[Label.VALID] * len(spectra))


def decisions(calibrated, instrument=None, method=Method.TEMPLATE_FIT):
    dosimeter = Dosimeter(calibrated.arrays, method)
    people = Person(0.0), Person(5.0), Person(30.0), Person(5.0, seating=0.0)
    return [triage(dosimeter, dosimeter.measure(scans_of(person, instrument=instrument))).decision for person in people]


RIGHT = [Decision.BELOW, Decision.ABOVE, Decision.ABOVE, Decision.NOT_MEASURED]
REFUSED = {
    "no usable scans": [],
    "at least 6 teeth": TEETH[:4],
    "3 different doses": [replace(tooth, dose_gy=5.0 * (tooth.dose_gy > 4)) for tooth in TEETH],
    "0 Gy or more": [replace(TEETH[0], dose_gy=float("nan")), *TEETH[1:]],
    "one label for each scan": [replace(TEETH[0], labels=[]), *TEETH[1:]],
    "modulation differs": with_spectra(TEETH[:2], modulation_mt=0.1) + TEETH[2:],
    "microwave frequency": with_spectra(TEETH, frequency_ghz=None),
    "do not cover the tooth's signal": with_spectra(TEETH, frequency_ghz=9.9),
    "implausible": [replace(TEETH[0], volume_mm3=1100.0), *TEETH[1:]],
    "does not follow the doses": [replace(tooth, dose_gy=tooth.dose_gy * 4 % 11) for tooth in TEETH],
    "no marker lines": with_spectra(simulated_teeth(NO_MARKER, 2, 11, 20), gain=None),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_unusable_sets_are_refused(reason):
    with pytest.raises(InputError, match=reason):
        calibrate(REFUSED[reason])


def test_the_report_is_json_and_scores_every_scan_and_tooth(calibrated):
    report = json.loads(json.dumps(calibrated.report, allow_nan=False))
    assert set(report["methods"]) == set(Method)
    for figures in report["methods"].values():
        assert np.sum(figures["confusion"]) == report["scans"] == 33 * 36
        assert len(figures["teeth"]) == len(figures["given_gy"]) == len(figures["predicted_gy"]) == 33
        assert 0 < figures["detection_limit_gy"] < 2
    assert report["methods"][Method.TEMPLATE_FIT]["mean_relative_error"] < report["baseline"]["mean_relative_error"]
    assert (report["has_marker"], report["max_dose_gy"], report["warnings"]) == (True, 10, [])


def test_the_arrays_survive_storage(calibrated, either):
    stored = Dosimeter(load(save(calibrated.arrays)), either.method)
    np.testing.assert_array_equal(stored.measure(scans_of(3.0)).features, either.measure(scans_of(3.0)).features)


def test_a_small_set_on_another_instrument_works_and_reports_progress():
    shares = []
    calibrated = calibrate(simulated_teeth(INSTRUMENTS[1], 3, 11, 20), progress=lambda share, _: shares.append(share))
    assert decisions(calibrated, INSTRUMENTS[1]) == RIGHT
    assert "Only 11 teeth" in calibrated.report["warnings"][-1]
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_set_of_valid_scans_without_volumes_or_gains_works():
    calibrated = calibrate([replace(only_valid(tooth), volume_mm3=None) for tooth in with_spectra(TEETH, gain=None)])
    assert decisions(calibrated) == RIGHT
    assert decisions(calibrated, method=Method.PAPER)[3] != Decision.BELOW
    assert sum("No scan is labelled" in warning for warning in calibrated.report["warnings"]) == 2
    dosimeter = Dosimeter(calibrated.arrays)
    assert volume.UNCALIBRATED in triage(dosimeter, dosimeter.measure(scans_of(0.0))).reasons


def test_unexposed_teeth_labelled_the_papers_way_are_noticed_and_restored():
    labels = [Label.NO_SIGNAL if label == Label.VALID else label for label in TEETH[0].labels]
    calibrated = calibrate([replace(TEETH[0], labels=labels), *TEETH[1:]])
    assert "a seated tooth at 0 Gy is valid" in calibrated.report["warnings"][0]
    assert decisions(calibrated) == RIGHT


def test_bad_scans_labelled_valid_do_not_spoil_the_calibration():
    careless = replace(TEETH[6], labels=[Label.VALID] * 20)
    calibrated = calibrate([*TEETH[:6], careless, *TEETH[7:]])
    assert "look disturbed or empty" in calibrated.report["warnings"][0]
    assert decisions(calibrated) == RIGHT


def test_an_instrument_without_a_marker_falls_back_on_its_gain():
    calibrated = calibrate(simulated_teeth(NO_MARKER, 4, 16, 30))
    assert not calibrated.report["has_marker"]
    assert decisions(calibrated, NO_MARKER) == RIGHT
    dosimeter = Dosimeter(calibrated.arrays)
    spectra = scans_of(4.0, instrument=NO_MARKER, gain_db=72)
    assert triage(dosimeter, dosimeter.measure(spectra)).dose_gy == pytest.approx(4.0, rel=0.25)
    assert dosimeter.measure([replace(spectra[0], gain=None)]).labels == [None]
    # A descriptor that is cut short can overstate the gain, which shrinks the tooth's own signal with the dose.
    for overstated in (2, 3, 10, 100, 1e5):
        shrunk = [replace(spectrum, gain=spectrum.gain * overstated) for spectrum in spectra]
        assert triage(dosimeter, dosimeter.measure(shrunk)).decision != Decision.BELOW


@pytest.mark.parametrize("classes", [(0, 1, 2), (0, 2)])
def test_the_exported_svm_votes_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    labels = rng.choice(classes, 400)
    inputs = (rng.normal(size=(400, 150)) + 0.2 * labels[:, None]).astype(np.float32)
    svm = learn_svm(inputs[:200], labels[:200], seed=0)
    reference = SVC(C=1, gamma=GAMMA).fit(inputs[:200] @ svm.components, labels[:200])
    np.testing.assert_array_equal(svm.labels(inputs[200:]), reference.predict(inputs[200:] @ svm.components))
