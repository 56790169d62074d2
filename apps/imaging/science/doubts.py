"""Reasons not to trust a pseudo-CT, found by comparing its MR with those that the model was trained on."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from apps.imaging.science import appearance
from apps.imaging.science.grids import Grid
from apps.imaging.science.method import Arrays
from apps.imaging.science.preparation import Prepared
from apps.imaging.science.volume import Volume

CONTRAST_TOLERANCE = 0.33
SLICE_CONTRAST_TOLERANCE = 0.6
"""Wider, as what a slice holds depends much on where it was taken."""
EXTENT_TOLERANCE_MM = 45.0
CUT_TOLERANCE = 0.08
LEAST_SKULL_SHARE = 0.3
LEAST_COHERENCE = 0.15
HEAD_WIDTH_MM = (80, 330)
SCANNER_TRAITS = {"manufacturer": "manufacturer", "model": "scanner model", "field_strength_t": "field strength"}
DIRECTIONS = ("from left to right", "from front to back", "from top to bottom")

Header = dict[str, Any]


def profile(prepared: Sequence[Prepared], headers: Sequence[Header]) -> Arrays:
    """What the training MR looked like: a row for each image, and the scanner traits that were seen."""
    arrays: Arrays = {
        "contrast": np.array([appearance.contrast(one) for one in prepared], np.float32),
        "extent_mm": np.array([appearance.extent_mm(one) for one in prepared], np.float32),
        "plane": np.array([appearance.plane(one) for one in prepared], np.int64),
        "cut": np.array([appearance.cut_shares(one, one.grid) for one in prepared], np.float32),
    }
    for trait in (*SCANNER_TRAITS, "contrast_agent"):
        codes = {_code(trait, header) for header in headers}
        arrays[trait] = np.array(sorted(code for code in codes if code is not None), np.int64)
    return arrays


def doubts(prepared: Prepared, t1: Volume, header: Header, profile: Arrays) -> list[str]:
    found = [
        *_head_doubts(prepared, header),
        *_contrast_doubts(prepared, t1, header, profile),
        *_scanner_doubts(header, profile),
        *_region_doubts(prepared, profile),
        *_outline_doubts(prepared, t1, profile),
    ]
    if header.get("distortion_corrected") is False:
        found.append("The MR is marked as not distortion-corrected, so the outline and the skull may be displaced.")
    return found


def _code(trait: str, header: Header) -> int | None:
    """A number for the header's value, the same however it is spelt; None if the header does not say."""
    value = header.get(trait)
    if trait == "contrast_agent":
        # A header from a scanner that names no agent had none; a bare volume does not say.
        return int(bool(value)) if value or header.get("manufacturer") else None
    if not value or not str(value).strip():
        return None
    if trait == "field_strength_t":
        # Scanners sold as 3 T report anything from 2.89.
        return round(float(value) * 2)
    words = str(value).casefold().split()
    name = words[0] if trait == "manufacturer" else "".join(words)
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])


def _is_new(trait: str, header: Header, profile: Arrays) -> bool:
    code = _code(trait, header)
    return code is not None and profile[trait].size > 0 and code not in profile[trait]


def _head_doubts(prepared: Prepared, header: Header) -> list[str]:
    body_part = str(header.get("body_part") or "").strip().upper()
    if body_part and not any(word in body_part for word in ("HEAD", "BRAIN", "SKULL")):
        return [f"The MR may not be of a head: its header gives the body part as {body_part}."]
    if not HEAD_WIDTH_MM[0] <= appearance.extent_mm(prepared)[:2].max() <= HEAD_WIDTH_MM[1]:
        return ["The MR does not look like a head: its size is wrong."]
    if appearance.coherence(prepared) < LEAST_COHERENCE or appearance.skull_share(prepared) < LEAST_SKULL_SHARE:
        return ["The MR does not look like a head: no dark skull was found between scalp and brain."]
    return []


def _contrast_doubts(prepared: Prepared, t1: Volume, header: Header, profile: Arrays) -> list[str]:
    found = []
    if header.get("weighting") == "T2":
        found.append("The series given as T1 is marked as T2-weighted, a contrast unlike the training data.")
    elif np.mean(t1.voxels < -500) > 0.02:
        found.append("The series given as T1 has the negative values of a CT, a contrast unlike the training data.")
    else:
        distances = _contrast_distances(prepared, profile)
        is_volume = appearance.plane(prepared) == appearance.WHOLE_VOLUME
        tolerance = CONTRAST_TOLERANCE if is_volume else SLICE_CONTRAST_TOLERANCE
        found += [
            f"The contrast of the {name} is unlike the training data. Check that it is a {name} of the same protocol."
            for name, distance in zip(("T1", "T2"), distances, strict=False)
            if distance > tolerance
        ]
    if _is_new("contrast_agent", header, profile):
        named = "a" if header.get("contrast_agent") else "no"
        found.append(f"The MR's header names {named} contrast agent, unlike the training data.")
    return found


def _contrast_distances(prepared: Prepared, profile: Arrays) -> np.ndarray:
    """For each channel, the distance to the most similar training image."""
    # The enhancing sinuses of a midline T1 slice would pass for the bright fluid of a T2.
    comparable = (profile["plane"] != appearance.SAGITTAL) | (appearance.plane(prepared) == appearance.SAGITTAL)
    trained = profile["contrast"][comparable] if comparable.any() else profile["contrast"]
    return np.linalg.norm(trained - appearance.contrast(prepared), axis=2).min(axis=0)


def _scanner_doubts(header: Header, profile: Arrays) -> list[str]:
    new = [f"{name} {header[trait]}" for trait, name in SCANNER_TRAITS.items() if _is_new(trait, header, profile)]
    return [f"The scanner is unlike those of the training data: {', '.join(new)}."] if new else []


def _region_doubts(prepared: Prepared, profile: Arrays) -> list[str]:
    extent, trained = appearance.extent_mm(prepared), profile["extent_mm"].max(axis=0)
    axis = int(np.argmax(extent - trained))
    if extent[axis] <= trained[axis] + EXTENT_TOLERANCE_MM:
        return []
    return [
        f"Some anatomy lies outside the trained region: the MR covers {extent[axis]:.0f} mm {DIRECTIONS[axis]}, "
        f"and the training data at most {trained[axis]:.0f} mm."
    ]


def _outline_doubts(prepared: Prepared, t1: Volume, profile: Arrays) -> list[str]:
    """A cut is no surprise where training images of the same kind, volume or plane, had it too."""
    usual = profile["cut"][profile["plane"] == appearance.plane(prepared)].max(axis=0, initial=0)
    allowed = np.where(usual > CUT_TOLERANCE, usual + 3 * CUT_TOLERANCE, CUT_TOLERANCE)
    shares = appearance.cut_shares(prepared, Grid.of(t1))
    sides = [side for side, cut in zip(appearance.SIDES, shares > allowed, strict=True) if cut and side != "bottom"]
    return [f"The outline of the head is cut off by the edge of the image: {', '.join(sides)}."] if sides else []
