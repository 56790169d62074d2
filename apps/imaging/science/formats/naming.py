"""What the name of a file or a series says about it."""

import re
from pathlib import PurePosixPath

VOLUME_SUFFIX = re.compile(r"\.(nii\.gz|nii|mha)$", re.IGNORECASE)


def stem(path: str) -> str:
    return VOLUME_SUFFIX.sub("", PurePosixPath(path).name)


def weighting_in(name: str) -> str:
    t1 = re.search(r"(?<![a-z])(?:[se]|3d|mri?)?t1(?!\d)|mp-?rage|spgr|bravo", name, re.IGNORECASE)
    t2 = re.search(r"(?<![a-z])(?:[se]|3d|mri?)?t2(?!\d)", name, re.IGNORECASE)
    if bool(t1) == bool(t2) or (t2 and re.search(r"flair|dark.?fluid|t2.?(\*|star)", name, re.IGNORECASE)):
        return ""
    return "T1" if t1 else "T2"


def modalities_in(name: str) -> set[str]:
    words = set(re.findall("[a-z]+", name.lower()))
    found = {
        "OT": words & {"mask", "seg", "segmentation", "label", "labels", "dose"},
        "CT": words & {"ct", "cbct", "sct", "pct"},
        "MR": words & {"mr", "mri", "flair"} or weighting_in(name),
    }
    return {modality for modality, evidence in found.items() if evidence}
