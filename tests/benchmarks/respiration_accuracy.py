"""Accuracy of the breathing forecasters on real traces, with the tested subject left out of pretraining.

    python -m tests.benchmarks.respiration_accuracy DATA_FOLDER [--methods ...] [--keep FOLDER] [--only speed|seeds]

With --keep, weights and results are kept in that folder, and a later run computes only what is missing there.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from apps.respiration.science.evaluation import evaluate
from apps.respiration.science.fitting import fit
from apps.respiration.science.models import PRETRAINED, shipped_weights
from apps.respiration.science.pretraining import openly_licensed, pretrain, read_recordings
from apps.respiration.science.simulator import simulate
from apps.respiration.science.streaming import open_stream
from apps.respiration.science.vocabulary import METHOD_NAMES, Method

RAW = {"extmarker": "Markers", "rpm": "RPM", "video_marker": "Camera"}
FILTERED = {"liver_lark": "Liver", "lung": "Lung"}
HORIZONS_MS = (150, 300, 400, 450, 1000)
FOLDS = (("ext_a",), ("ext_b", "siriraj01"))
"""The tested subjects whom the shipped weights have seen. Each group gets weights pretrained without it."""


def ignore(share, text):
    pass


def run(recording, method, base, surrogate=None):
    horizons_s = [ms / 1000 for ms in HORIZONS_MS]
    evaluations = evaluate(recording.trace, method, horizons_s, 0.8, base, seed=0, progress=ignore, surrogate=surrogate)
    return {"source": recording.source} | {str(ms): e.metrics for ms, e in zip(HORIZONS_MS, evaluations, strict=True)}


def weights_without(subject, method, recordings, folder):
    if method not in PRETRAINED:
        return None
    if subject not in {recording.subject for recording in openly_licensed(recordings)}:
        return shipped_weights(method)
    (fold,) = (fold for fold in FOLDS if subject in fold)
    file = folder / f"{method}-without-{fold[0]}.safetensors"
    if not file.exists():
        save_file(pretrain(method, [recording for recording in recordings if recording.subject not in fold]), file)
    return load_file(file)


def results_of(method, recordings, folder):
    file = folder / f"{method}.json"
    if not file.exists():
        tested = [recording for recording in recordings if recording.source in RAW | FILTERED]
        results = [run(r, method, weights_without(r.subject, method, recordings, folder)) for r in tested]
        file.write_text(json.dumps(results))
    return json.loads(file.read_text())


def column(results, sources, ms, name):
    return np.array([result[str(ms)][name] for result in results if result["source"] in sources])


def reduction(results, sources, ms):
    """Of the mean error over the traces, and in brackets the mean of each trace's own reduction."""
    errors, unforecast = (column(results, sources, ms, name) for name in ("mae_3d_mm", "no_prediction_mae_mm"))
    return f"{100 * (1 - errors.mean() / unforecast.mean()):.1f} ({100 * (1 - errors / unforecast).mean():.1f})"


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def report_methods(by_method):
    named = {METHOD_NAMES[method]: results for method, results in by_method.items()}
    for title, sources, ms in (("Raw", RAW, 300), ("Pre-filtered", FILTERED, 400)):
        rows = [[name, *(reduction(results, [s], ms) for s in sources)] for name, results in named.items()]
        table(f"{title} traces: reduction in % at {ms} ms", ["Method", *sources.values()], rows)
    rows = [
        [
            name,
            *(f"{column(results, RAW, ms, 'mae_3d_mm').mean():.3f}" for ms in HORIZONS_MS),
            str(sum((column(results, RAW | FILTERED, ms, "reduction") < 0).sum() for ms in HORIZONS_MS)),
        ]
        for name, results in named.items()
    ]
    header = ["Method", *(f"{ms} ms" for ms in HORIZONS_MS), "Cases worse than no prediction"]
    table("Raw traces: mean error in mm", header, rows)


def report_radius(results):
    rows = []
    for source, name in (RAW | FILTERED).items():
        coverages = [100 * column(results, [source], ms, "coverage") for ms in HORIZONS_MS]
        reliable = 100 * column(results, [source], 300, "reliable_share")
        spread = f"{coverages[1].min():.0f}-{coverages[1].max():.0f}"
        rows.append([name, *(f"{c.mean():.1f}" for c in coverages), spread, f"{reliable.mean():.0f}"])
    header = ["Traces", *(f"{ms} ms" for ms in HORIZONS_MS), "Single traces, 300 ms", "Reliable"]
    table("Default: coverage in %", header, rows)


def report_surrogates(recordings):
    surrogates = {r.name.removeprefix("lark_"): r.trace for r in recordings if r.source == "surrogate"}
    pairs = [r for r in recordings if r.source in FILTERED and r.name in surrogates]
    results = [run(r, Method.DEFAULT, None, surrogates[r.name]) for r in pairs]
    names = ("correlation_mae_3d_mm", "no_prediction_mae_mm", "mae_3d_mm", "coverage")
    rows = [[title, *(f"{column(results, [s], 400, n).mean():.2f}" for n in names)] for s, title in FILTERED.items()]
    header = ["Pairs", "Correlation model alone, no lag", "No prediction", "Default", "Coverage"]
    table("Tumour from the surrogate: mean error in mm at 400 ms", header, rows)


def report_seeds(recordings):
    traces = [r.trace for r in recordings if r.name in ("jeong02", "jeong06", "s1_run1")]
    rows = []
    for method in (Method.BP, Method.GA_BP):
        errors = np.array(
            [
                [
                    [
                        e.metrics["rmse_mm"] ** 2
                        for e in evaluate(t, method, (0.1, 0.3, 0.5), 0.8, None, seed=seed, progress=ignore)
                    ]
                    for t in traces
                ]
                for seed in range(4)
            ]
        ).mean(axis=1)
        rows.append([METHOD_NAMES[method], *(f"{e.mean():.3f} ± {e.std(ddof=1):.3f}" for e in errors.T)])
    table("Mean squared error in mm², mean ± SD over seeds", ["Method", "100 ms", "300 ms", "500 ms"], rows)


def seconds_of(function, *arguments):
    start = time.perf_counter()
    function(*arguments, seed=0, progress=ignore)
    return time.perf_counter() - start


def report_speed():
    rows = []
    for rate_hz, axes in ((5, 3), (30, 1), (30, 3), (100, 3)):
        trace, stream, spent = simulate(0, 120, rate_hz, axes), open_stream(Method.DEFAULT, None, 0.3, axes), []
        for time_s, position in zip(trace.time_s, trace.position, strict=True):
            start = time.thread_time()
            stream.step(time_s, position)
            spent.append(1000 * (time.thread_time() - start))
        rows.append([f"{rate_hz} Hz, {axes}-axis", f"{np.mean(spent):.2f}", f"{np.percentile(spent, 99):.2f}"])
    table("One step of the default, in ms of CPU time", ["Stream", "Mean", "99th percentile"], rows)
    hour = simulate(0, 3600, 30, 3)
    tasks = {
        "Fine-tuning the default on 5 minutes": seconds_of(fit, Method.DEFAULT, [hour[:9000]], None),
        "Evaluating the default on an hour": seconds_of(evaluate, hour, Method.DEFAULT, [0.3], 0.8, None),
        "All methods on 3 minutes, three horizons": sum(
            seconds_of(evaluate, hour[:5400], method, [0.15, 0.3, 0.45], 0.8, None) for method in Method
        ),
    }
    table("At 30 Hz with three axes", ["Task", "Seconds"], [[task, f"{s:.1f}"] for task, s in tasks.items()])


def report_accuracy(recordings, methods, kept_folder):
    with tempfile.TemporaryDirectory() as temporary:
        folder = kept_folder or Path(temporary)
        folder.mkdir(exist_ok=True)
        by_method = {method: results_of(method, recordings, folder) for method in methods}
    report_methods(by_method)
    if Method.DEFAULT in by_method:
        report_radius(by_method[Method.DEFAULT])
        report_surrogates(recordings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", type=Method, nargs="+", default=list(Method))
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--only", choices=("speed", "seeds"), help="measure this instead")
    arguments = parser.parse_args()
    recordings = read_recordings(arguments.folder)
    if arguments.only == "speed":
        report_speed()
    elif arguments.only == "seeds":
        report_seeds(recordings)
    else:
        report_accuracy(recordings, arguments.methods, arguments.keep)


if __name__ == "__main__":
    main()
