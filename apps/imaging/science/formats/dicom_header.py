"""What a DICOM image says about its patient, study and acquisition."""

import re
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue

from apps.imaging.science.formats.naming import weighting_in

STUDY_KEYWORDS = {
    "patient_id": "PatientID",
    "issuer": "IssuerOfPatientID",
    "patient_name": "PatientName",
    "birth_date": "PatientBirthDate",
    "sex": "PatientSex",
    "study_uid": "StudyInstanceUID",
    "study_date": "StudyDate",
    "study_time": "StudyTime",
    "study_id": "StudyID",
    "study_description": "StudyDescription",
    "accession_number": "AccessionNumber",
    "referring_physician": "ReferringPhysicianName",
    "frame_of_reference_uid": "FrameOfReferenceUID",
    "position_reference": "PositionReferenceIndicator",
}
"""The header's keys that a derived series inherits, with their DICOM attributes."""
_SERIES_KEYWORDS = {
    "series_uid": "SeriesInstanceUID",
    "patient_position": "PatientPosition",
    "manufacturer": "Manufacturer",
    "model": "ManufacturerModelName",
    "body_part": "BodyPartExamined",
    "contrast_agent": "ContrastBolusAgent",
}
_SIEMENS_FRAME_GROUP, _SIEMENS_IMAGE_TYPE = 0x002111FE, 0x00211175


def text(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    parts = value if isinstance(value, MultiValue) else [] if value is None else [value]
    return re.sub(r"[\x00-\x1f\ud800-\udfff]", "", "\\".join(map(str, parts))).strip()[:256]


def number(dataset: Dataset, keyword: str) -> float:
    """A positive quantity, or 0 where there is none."""
    try:
        value = float(text(dataset, keyword))
    except ValueError:
        return 0.0
    return value if 0 < value < 1e12 else 0.0


def functional_group(dataset: Dataset, frame: int, keyword: str) -> Dataset:
    """Where a frame's attributes are: its own group, the shared one, or in a classic image the top level."""
    own = dataset.get("PerFrameFunctionalGroupsSequence") or []
    for groups in (*own[frame : frame + 1], *(dataset.get("SharedFunctionalGroupsSequence") or [])):
        if groups.get(keyword):
            return groups[keyword][0]
    return dataset


def description_of(dataset: Dataset) -> str:
    return text(dataset, "SeriesDescription") or text(dataset, "ProtocolName") or text(dataset, "Modality")


def image_type(dataset: Dataset) -> set[str]:
    terms = set(text(dataset, "ImageType").upper().split("\\"))
    # Siemens XA moves its own terms into a private group of each frame.
    for frame in (dataset.get("PerFrameFunctionalGroupsSequence") or [])[:1]:
        group = frame.get(_SIEMENS_FRAME_GROUP)
        if group is not None and group.VR == "SQ" and group.value and _SIEMENS_IMAGE_TYPE in group.value[0]:
            terms.update(re.findall(r"\w+", str(group.value[0][_SIEMENS_IMAGE_TYPE].value)))
    return terms


def read_header(dataset: Dataset) -> dict[str, Any]:
    header: dict[str, Any] = {
        key: text(dataset, keyword) for key, keyword in (STUDY_KEYWORDS | _SERIES_KEYWORDS).items()
    }
    for agent in (dataset.get("ContrastBolusAgentSequence") or [])[:1]:
        header["contrast_agent"] = header["contrast_agent"] or text(agent, "CodeMeaning")
    if header["contrast_agent"].lower() in ("no", "none"):
        del header["contrast_agent"]
    header["field_strength_t"] = number(dataset, "MagneticFieldStrength")
    header["synthetic"] = "SYNTHETIC" in image_type(dataset)
    is_mr = text(dataset, "Modality") == "MR"
    return {key: value for key, value in header.items() if value} | {
        "weighting": _weighting(dataset) if is_mr else "",
        "distortion_corrected": _distortion_corrected(dataset) if is_mr else None,
    }


def _weighting(dataset: Dataset) -> str:
    stated = text(dataset, "AcquisitionContrast")
    if named := (stated if stated in ("T1", "T2") else weighting_in(description_of(dataset))):
        return named
    sequence = text(dataset, "ScanningSequence")
    repetition, echo, inversion = (number(dataset, f"{name}Time") for name in ("Repetition", "Echo", "Inversion"))
    if "EP" in sequence or not (repetition and echo):
        return ""
    if "SE" in sequence and "IR" not in sequence and not inversion and repetition >= 2000 and echo >= 60:
        return "T2"
    spin_echo_t1 = "SE" in sequence and repetition <= 800 and echo <= 30
    return "T1" if spin_echo_t1 or ("GR" in sequence and 300 <= inversion <= 1500 and echo <= 8) else ""


def _distortion_corrected(dataset: Dataset) -> bool | None:
    terms = image_type(dataset)
    if terms & {"DIS2D", "DIS3D"}:
        return True
    return False if "ND" in terms else None
