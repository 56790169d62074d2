"""Rebuilds the shipped weights: python -m apps.respiration.science.pretraining DATA_FOLDER"""

import argparse
import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from apps.respiration.science.models import PRETRAINED, implementation, labelled, weights_file
from apps.respiration.science.simulator import body_motion, record, resampled
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method

OPEN_LICENCES = ("MIT", "CC-BY-4.0")
SIMULATED_PEOPLE = 2400
VARIANTS = 600
EXCERPT_S = 60.0
RATES_HZ = (5, 10, 10, 10, 15, 20, 25, 30, 30, 30, 30, 50, 60, 100)


@dataclass(frozen=True)
class Recording:
    name: str
    source: str
    subject: str
    raw: bool
    licence: str
    trace: Trace


def read_recordings(folder: Path) -> list[Recording]:
    """The traces that the folder's index.csv lists, each a CSV of time and position under one header line."""
    with (folder / "index.csv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    recordings = []
    for row in rows:
        table = np.loadtxt(folder / row["file"], delimiter=",", skiprows=1)
        trace = Trace(table[:, 0], table[:, 1:], np.ones(len(table), bool))
        raw = row["processing"] == "raw"
        recordings.append(Recording(Path(row["file"]).stem, row["source"], row["subject"], raw, row["licence"], trace))
    return recordings


def openly_licensed(recordings: Sequence[Recording]) -> list[Recording]:
    return [recording for recording in recordings if recording.licence in OPEN_LICENCES]


def pretrain(method: Method, recordings: Sequence[Recording], seed: int = 0) -> dict[str, np.ndarray]:
    """On simulated people, and on variants of those recordings whose licence lets the weights be shipped."""
    rng = np.random.default_rng(seed)
    traces = [_simulated(rng) for _ in range(SIMULATED_PEOPLE)]
    if usable := openly_licensed(recordings):
        subjects = [recording.subject for recording in usable]
        shares = np.array(
            [np.ptp(r.trace.time_s) * (3 if r.raw else 1) / subjects.count(r.subject) ** 0.6 for r in usable]
        )
        traces += [_variant(usable[index], rng) for index in rng.choice(len(usable), VARIANTS, p=shares / shares.sum())]
    return labelled(method, implementation(method).pretrain(traces, seed, lambda share, text: None))


def _simulated(rng: np.random.Generator) -> Trace:
    coughs_s = rng.uniform(0, EXCERPT_S, rng.poisson(0.15)).tolist()
    talking_s = [(start, start + rng.uniform(4, 25)) for start in rng.uniform(0, EXCERPT_S, rng.poisson(0.3))]
    fine_s, motion = body_motion(
        rng, EXCERPT_S, rng.choice([1, 3], p=[0.6, 0.4]), rng.uniform(0.02, 1), coughs_s, talking_s
    )
    time_s = np.arange(0, EXCERPT_S, 1 / rng.choice(RATES_HZ))
    if rng.random() < 0.06:
        time_s = np.arange(0, EXCERPT_S, 0.2)
        filtered = gaussian_filter1d(motion, rng.uniform(5, 30), axis=0)
        return Trace(time_s, resampled(time_s, fine_s, filtered), np.ones(len(time_s), bool))
    return record(time_s, resampled(time_s, fine_s, motion), rng)


def _variant(recording: Recording, rng: np.random.Generator) -> Trace:
    """An excerpt, warped in time and depth, seen from another direction, and perhaps through another tracker."""
    time_s, position = recording.trace.time_s * np.exp(rng.uniform(-0.3, 0.3)), recording.trace.position
    start_s = rng.uniform(0, max(time_s[-1] - EXCERPT_S, 0))
    rows = (time_s >= start_s) & (time_s < start_s + EXCERPT_S)
    time_s, position = time_s[rows] - time_s[rows][0], position[rows]
    swell = CubicSpline(np.arange(0, EXCERPT_S + 3, 3), rng.normal(size=(int(EXCERPT_S / 3) + 1, 2)))(time_s).T
    resting = np.percentile(position, rng.uniform(10, 90), axis=0)
    position = (position - resting) * np.exp(rng.uniform(0, 0.15) * swell[0])[:, None]
    bent = rng.normal(0, 0.08) * np.square(position) / (position.std(axis=0) + np.abs(position) / 3 + 1e-9)
    position = position + bent
    warped_s = time_s + rng.uniform(0, 0.15) * swell[1]
    if recording.trace.axes == 3:
        position = position @ (np.eye(3) + rng.normal(0, 0.2, (3, 3)))
        if rng.random() < 0.5:
            position = position[:, [position.std(axis=0).argmax()]]
    if recording.raw and rng.random() < 0.5:
        return Trace(warped_s - warped_s[0], position, np.ones(len(time_s), bool))
    new_s = np.arange(warped_s[0], warped_s[-1], 1 / rng.choice(RATES_HZ))
    return record(new_s, CubicSpline(warped_s, position)(new_s), rng)


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the shipped forecasting weights.")
    parser.add_argument("folder", type=Path, help="holds index.csv and the traces that it lists")
    parser.add_argument("--method", type=Method, choices=PRETRAINED, help="rebuild only this one")
    arguments = parser.parse_args()
    recordings = read_recordings(arguments.folder)
    for method in [arguments.method] if arguments.method else PRETRAINED:
        save_file(pretrain(method, recordings), weights_file(method))
        print(f"Wrote {weights_file(method)}")


if __name__ == "__main__":
    main()
