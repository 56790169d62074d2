"""Accuracy and speed of triage on people that no calibration saw: `python -m tests.benchmarks.triage_accuracy`."""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from apps.learning.science.genetic import BREATHING_OPERATORS, EPR_OPERATORS
from apps.triage.science.calibrate import calibrate
from apps.triage.science.decision import Assessment, assess
from apps.triage.science.dosimeter import Dosimeter
from apps.triage.science.paper import on_g_axis
from apps.triage.science.simulator import INSTRUMENTS, NO_MARKER, draw_person, incident_sittings, simulate_sitting
from apps.triage.science.training.dataset import assemble
from apps.triage.science.training.paper import RECIPE, common_g_edges, learn_paper
from apps.triage.science.training.report import dose_figures
from apps.triage.science.vocabulary import Decision, Method
from tests.reference_data import REFERENCE_DATA
from tests.triage.science.support import CONDITIONS, Case, outside_instrument, simulated_teeth, triage, valid_features

THRESHOLD_GY = 2.0


@dataclass
class Outcome:
    dose_gy: float
    assessment: Assessment
    scans: int
    screened_right: int


def run(dosimeter, cases):
    outcomes = []
    for case in cases:
        measured = dosimeter.measure(case.spectra)
        right = sum(found == given for found, given in zip(measured.labels, case.labels, strict=True))
        assessment = triage(dosimeter, measured, case.volume_mm3, THRESHOLD_GY)
        outcomes.append(Outcome(case.dose_gy, assessment, len(case.spectra), right))
    return outcomes


def figures(outcomes):
    """Each figure as a total and what it is out of."""
    measured = [outcome for outcome in outcomes if outcome.assessment.decision != Decision.NOT_MEASURED]
    dose, estimate, low, high = np.array(
        [(o.dose_gy, o.assessment.dose_gy, o.assessment.low_gy, o.assessment.high_gy) for o in measured]
    ).T
    cleared = np.array([outcome.assessment.decision == Decision.BELOW for outcome in measured])
    covered = (low <= dose) & (dose <= high)
    shares = {
        "Relative error, 1 Gy and up": np.abs(estimate[dose >= 1] / dose[dose >= 1] - 1),
        "Cleared at 2 Gy or more": cleared[dose >= 2],
        "Cleared at 2.5 Gy or more": cleared[dose >= 2.5],
        "Cleared under 1 Gy": cleared[dose < 1],
        "Coverage": covered,
        "Coverage, exposed": covered[dose > 0],
    }
    return {
        "Screening": (sum(o.screened_right for o in outcomes), sum(o.scans for o in outcomes)),
        **{name: (values.sum(), len(values)) for name, values in shares.items()},
        "Not measured": (len(outcomes) - len(measured), len(outcomes)),
    }


def print_table(rows):
    for number, (name, outcomes) in enumerate(rows.items()):
        results = figures(outcomes)
        if number == 0:
            print("| Set | People |", " | ".join(results), "|\n|" + "---|" * (len(results) + 2))
        cells = [
            f"{total} of {count}" if figure.startswith("Cleared at") else f"{total / count:.1%}"
            for figure, (total, count) in results.items()
        ]
        print(f"| {name} | {len(outcomes)} |", " | ".join(cells), "|")


def shifted(cases, shift_mt):
    for case in cases:
        field_mt = case.spectra[0].field_mt + shift_mt
        yield replace(case, spectra=[replace(spectrum, field_mt=field_mt) for spectrum in case.spectra])


def half_seated(instrument, cases, seed):
    rng = np.random.default_rng(seed)
    for case in cases:
        yield Case.of(simulate_sitting(instrument, draw_person(case.dose_gy, rng, seating=0.5), rng))


def best_microseconds(work, count):
    def seconds():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(seconds() for _ in range(15)) / count * 1e6


def print_speed(arrays, cases):
    spectra = [spectrum for case in cases for spectrum in case.spectra][:1000]
    for method in Method:
        dosimeter = Dosimeter(arrays, method)
        visits = [(valid_features(dosimeter.measure(case.spectra)), case.volume_mm3) for case in cases[:200]]
        visits = [(features, volume) for features, volume in visits if len(features)]

        def decide(dosimeter=dosimeter, visits=visits):
            for features, volume in visits:
                assess([dosimeter.estimate(features, volume, CONDITIONS)], THRESHOLD_GY)

        scan = best_microseconds(lambda dosimeter=dosimeter: dosimeter.measure(spectra), len(spectra))
        print(f"{method}: {scan:.0f} us a scan, {best_microseconds(decide, len(visits)):.0f} us a person")


def timed_calibration(name, teeth, seed):
    start, processor_start = time.perf_counter(), time.process_time()
    calibrated = calibrate(teeth, seed=seed)
    errors = {**calibrated.report["methods"], "peak to peak": calibrated.report["baseline"]}
    print(
        f"{name}: {calibrated.report['scans']} scans calibrated in {time.perf_counter() - start:.0f} s",
        f"({time.process_time() - processor_start:.0f} s of processor); cross-validated relative error",
        ", ".join(f"{method} {figures['mean_relative_error']:.1%}" for method, figures in errors.items()),
        flush=True,
    )
    return calibrated.arrays


def compare_starting_weights(first_seed):
    """The paper's network on 33 new teeth, from evolved and from random weights."""
    starts = {"EPR operators": EPR_OPERATORS, "Breathing operators": BREATHING_OPERATORS, "Random": None}
    errors = defaultdict(list)
    for seed, instrument in enumerate(INSTRUMENTS * 2, first_seed):
        training, unseen = (assemble(simulated_teeth(instrument, seed + offset, 33, 40)) for offset in (0, 1000))
        unseen.size *= unseen.volumes.reference_mm3 / training.volumes.reference_mm3
        g_edges = common_g_edges(training)
        taught, tested = (
            np.concatenate([on_g_axis(block, g_edges, block.gain) for block in dataset.blocks])
            for dataset in (training, unseen)
        )
        for name, operators in starts.items():
            paper = learn_paper(training, g_edges, taught, training.trusted, seed, replace(RECIPE, operators=operators))
            preactivations, signal_gy = paper.read(tested)[1], np.zeros(len(tested))
            for rows in unseen.valid_by_tooth().values():
                signal_gy[rows] = paper.scan_doses(preactivations[rows])
            errors[name].append(dose_figures(unseen, signal_gy)["mean_relative_error"])
    for name, values in errors.items():
        change = 100 * (np.array(values) - errors["Random"])
        print(
            f"{name}: relative error {np.mean(values):.1%} over {len(values)} seeds;",
            f"against random {change.mean():+.2f} +/- {change.std(ddof=1) / len(change) ** 0.5:.2f} points",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=600, help="for each instrument")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    rows = defaultdict(list)
    for seed, instrument in enumerate((*INSTRUMENTS, NO_MARKER), options.seed):
        arrays = timed_calibration(instrument.name, simulated_teeth(instrument, seed, 33, 91), seed)
        cases = [Case.of(sitting) for _, sitting in incident_sittings(instrument, seed, options.people)]
        default, paper = Dosimeter(arrays), Dosimeter(arrays, Method.PAPER)
        if instrument is NO_MARKER:
            rows["Template fit, no marker"] += run(default, cases)
            rows["Template fit, no marker, shifted 0.2 mT"] += run(default, shifted(cases, 0.2))
            continue
        rows["Template fit"] += run(default, cases)
        rows["Paper's pipeline"] += run(paper, cases)
        rows["Template fit, shifted 0.2 mT"] += run(default, shifted(cases, 0.2))
        rows["Paper's pipeline, shifted 0.2 mT"] += run(paper, shifted(cases, 0.2))
        rows["Template fit, no volumes"] += run(default, [replace(case, volume_mm3=None) for case in cases])
        rows["Template fit, half-seated"] += run(default, half_seated(instrument, cases, seed))
        if instrument is INSTRUMENTS[0]:
            print_speed(arrays, cases)

    outside = REFERENCE_DATA / "epr" / "second-instrument"
    if outside.is_dir():
        teeth, cases = outside_instrument(outside)
        arrays = timed_calibration("second instrument", teeth, options.seed)
        rows["Second instrument, template fit"] = run(Dosimeter(arrays), cases)
        rows["Second instrument, paper's pipeline"] = run(Dosimeter(arrays, Method.PAPER), cases)
    compare_starting_weights(options.seed)
    print_table(rows)


if __name__ == "__main__":
    main()
