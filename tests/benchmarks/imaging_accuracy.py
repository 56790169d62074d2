"""Accuracy of a pseudo-CT method on real slices, with every fourth patient held out, and its speed on a whole head.

    python -m tests.benchmarks.imaging_accuracy DATA_FOLDER [--method unet|stacked] [--effort 1] [--keep FILE]

With --keep, the weights are kept in that file, and a later run scores them without training. Weights trained on these
pairs are for non-commercial use only.
"""

import argparse
import resource
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from apps.imaging.science.formats import Image, read_images
from apps.imaging.science.grids import Grid, resample
from apps.imaging.science.metrics import BONE_ABOVE_HU, FIGURES
from apps.imaging.science.pipeline import synthesise, train, validate
from apps.imaging.science.vocabulary import DEFAULT_METHOD, Method
from apps.imaging.science.volume import Pair, Volume

PLANES = ("axial", "sagittal", "coronal")
HEAD_SHAPE = (176, 256, 256)


class NoCheckpoints:
    def load(self):
        return None

    def save(self, arrays):
        pass


def ignore(share, text):
    pass


def images_in(files):
    found = read_images([(str(file), file.read_bytes) for file in files if file.is_file()], ignore)
    return [image for image in found if isinstance(image, Image)]


def pairs_of(cases):
    def volume(case, plane, name):
        return images_in([case / plane / f"{name}.nii.gz"])[0].volume

    return [
        Pair(case.name, volume(case, plane, "mr_t1"), volume(case, plane, "ct"), mask=volume(case, plane, "mask"))
        for case in cases
        for plane in PLANES
    ]


def split(data):
    cases = sorted((data / "imaging" / "pairs").glob("case*/"))
    return [case for case in cases if case not in cases[3::4]], cases[3::4]


def real_head(data):
    """The real T1, on a 1 mm grid of the size that the speed is quoted for."""
    files = sorted((data / "imaging" / "formats" / "siemens_t1_t2_oblique_mixed" / "dicom").rglob("*"))
    t1 = max((image.volume for image in images_in(files)), key=lambda volume: min(volume.voxels.shape))
    placement = np.eye(4)
    centre = t1.index_to_lps @ [*(np.array(t1.voxels.shape) - 1) / 2, 1]
    placement[:3, 3] = centre[:3] - (np.array(HEAD_SHAPE) - 1) / 2
    return Volume(resample(t1, Grid(HEAD_SHAPE, placement), fill=0), placement)


def closed_share_of_vault(hu):
    """The share of rays, up to 60 degrees from straight up and from 70 mm under the vertex, that meet bone."""
    head = np.argwhere(hu > -500)
    top = np.percentile(head[:, 2], 99.99)
    origin = np.array([*head[head[:, 2] > top - 70, :2].mean(axis=0), top - 70])
    rays = np.random.default_rng(0).normal(size=(20_000, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    points = origin + rays[rays[:, 2] > 0.5, None] * np.arange(40, 120, 0.5)[:, None]
    voxels = np.clip(np.rint(points).astype(int), 0, np.array(hu.shape) - 1)
    return (hu[*np.moveaxis(voxels, -1, 0)] > BONE_ABOVE_HU).any(axis=1).mean()


@contextmanager
def timed(name):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} CPU s, peak {peak_gb:.2f} GB")


def print_report(title, report):
    print(f"\n{title}\n{'':12}" + "".join(f"{name:>15}" for name in FIGURES))
    for row, figures in report["rows"].items():
        print(f"{row:12}" + "".join(f"{np.array(figures[name], float):15.3f}" for name in FIGURES))
    print(", ".join(f"{one['patient']} {one['mae_hu']:.0f}" for one in report["patients"]), flush=True)


def print_by_voxel(method, arrays, pairs):
    made = [synthesise(method, arrays, pair.t1, None, {}, ignore) for pair in pairs]
    masks = [pair.mask.voxels > 0 for pair in pairs]

    def pooled(volumes):
        return np.concatenate([volume.voxels[mask] for volume, mask in zip(volumes, masks, strict=True)])

    predicted, true = pooled(one.hu for one in made), pooled(pair.ct for pair in pairs)
    error, bones = np.abs(predicted - true), np.array([predicted, true]) > BONE_ABOVE_HU
    dice = 2 * bones.all(axis=0).sum() / bones.sum()
    print(f"All voxels pooled: MAE {error.mean():.1f} HU, bone Dice {dice:.3f}; 0 HU gives {np.abs(true).mean():.1f}")
    print(f"Slices with a doubt: {sum(bool(one.doubts) for one in made)} of {len(made)}")
    if made[0].uncertainty is not None:
        expected = pooled(one.uncertainty for one in made)
        for fifth in np.array_split(np.argsort(expected), 5):
            print(f"Uncertainty {expected[fifth].mean():.0f} HU: error {error[fifth].mean():.0f} HU")
        print(f"Within three times the uncertainty: {np.mean(error <= 3 * expected):.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", type=Method, choices=list(Method), default=DEFAULT_METHOD)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    method, (training, tested) = options.method, map(pairs_of, split(options.data))
    if options.keep and options.keep.exists():
        arrays = load_file(options.keep)
    else:
        with timed("Training"):
            headers, checkpoints = [{}] * len(training), NoCheckpoints()
            trained = train(
                method, training, headers, seed=0, progress=ignore, checkpoints=checkpoints, effort=options.effort
            )
        arrays = trained.arrays
        if options.keep:
            save_file(arrays, options.keep)
        print_report("The first round, on the training patients that it held out", trained.report)
    print_report("The held-out patients", validate(method, arrays, tested, ignore))
    print_by_voxel(method, arrays, tested)
    t1 = real_head(options.data)
    with timed(f"\nA real head of {HEAD_SHAPE}"):
        head = synthesise(method, arrays, t1, None, {}, ignore)
    print(f"Vault closed by bone: {closed_share_of_vault(head.hu.voxels):.2%}", *head.doubts, sep="\n")


if __name__ == "__main__":
    main()
