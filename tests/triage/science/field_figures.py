"""Half-seated teeth and proposed labels, on unseen people: `python -m tests.triage.science.field_figures`."""

from collections import defaultdict

import numpy as np

from apps.triage.science.calibrate import calibrate
from apps.triage.science.dosimeter import Dosimeter
from apps.triage.science.simulator import INSTRUMENTS, incident_sittings
from tests.benchmarks.triage_accuracy import half_seated, print_table, run
from tests.reference_data import REFERENCE_DATA
from tests.triage.science.support import Case, agreement, outside_instrument, simulated_teeth, with_proposed_labels


def compare(rows, name, teeth, cases):
    proposed = with_proposed_labels(teeth)
    print(f"{name}: {agreement(teeth, proposed):.2%} of the proposed labels are right")
    dosimeter = Dosimeter(calibrate(teeth).arrays)
    rows[f"{name}, true labels"] += run(dosimeter, cases)
    rows[f"{name}, proposed labels"] += run(Dosimeter(calibrate(proposed).arrays), cases)
    return dosimeter


def main():
    rows = defaultdict(list)
    for seed, instrument in enumerate(INSTRUMENTS, 200):
        cases = [Case.of(sitting) for _, sitting in incident_sittings(instrument, seed, 600)]
        dosimeter = compare(rows, "Simulator", simulated_teeth(instrument, seed, 33, 40), cases)
        near_threshold = [Case(dose_gy, None, [], []) for dose_gy in np.linspace(2, 3.5, 300)]
        rows["Half-seated at 2–3.5 Gy"] += run(dosimeter, half_seated(instrument, near_threshold, seed))
    outside = REFERENCE_DATA / "epr" / "second-instrument"
    if outside.is_dir():
        compare(rows, "Second instrument", *outside_instrument(outside))
    with np.errstate(invalid="ignore"):  # Nobody in the half-seated row is under 1 Gy.
        print_table(rows)


if __name__ == "__main__":
    main()
