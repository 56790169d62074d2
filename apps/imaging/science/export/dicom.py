"""A pseudo-CT as a series of single-frame CT images, in its MR's patient, study and frame of reference."""

import io
import re
import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import format_number_as_ds, validate_value

from apps.core.errors import InputError
from apps.imaging.science.export.axial import axial_grid, axial_slices
from apps.imaging.science.formats.dicom_header import STUDY_KEYWORDS
from apps.imaging.science.positions import room_axes
from apps.imaging.science.volume import Volume

_HU_RANGE = (-1024, 32767)
_MAX_BYTES = {"LO": 64, "PN": 64, "SH": 16}


def dicom_series(
    hu: Volume, header: dict[str, Any], *, uid_seed: str, description: str, created: datetime, simulated: bool
) -> Iterator[tuple[str, bytes]]:
    """A file name and Part 10 bytes for each slice. The same arguments give the same bytes."""
    dataset = _inherited(header, uid_seed)
    _describe_series(dataset, uid_seed, description, created, simulated)
    index_to_lps, shape = axial_grid(hu, dataset.PatientPosition)
    _describe_pixels(dataset, index_to_lps, shape)
    for index, plane in enumerate(axial_slices(hu, index_to_lps, shape)):
        position = (index_to_lps @ (0, 0, index, 1))[:3]
        dataset.SOPInstanceUID = _derived_uid(uid_seed, f"instance {index}")
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = _decimals(position)
        dataset.SliceLocation = _decimals(position)[2]
        dataset.PixelData = np.rint(np.clip(plane, *_HU_RANGE)).astype("<i2").tobytes()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        stream = io.BytesIO()
        dataset.save_as(stream, enforce_file_format=True)
        yield f"CT{index + 1:04}.dcm", stream.getvalue()


def _inherited(header: dict[str, Any], uid_seed: str) -> Dataset:
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    for key, keyword in STUDY_KEYWORDS.items():
        value = _conforming(keyword, header.get(key) or "")
        if key == "patient_id" and value != header.get(key, ""):
            raise InputError("The patient's identifier does not fit DICOM: 64 bytes at most, and no backslash.")
        setattr(dataset, keyword, value or (_derived_uid(uid_seed, key) if key.endswith("_uid") else ""))
    if dataset.PatientSex not in ("M", "F", "O"):
        dataset.PatientSex = ""
    dataset.PatientPosition = header.get("patient_position") or "HFS"
    return dataset


def _describe_series(dataset: Dataset, uid_seed: str, description: str, created: datetime, simulated: bool) -> None:
    dataset.SOPClassUID = uid.CTImageStorage
    dataset.Modality = "CT"
    dataset.SeriesInstanceUID = _derived_uid(uid_seed, "series")
    dataset.SeriesNumber = 9001
    dataset.SeriesDescription = _conforming("SeriesDescription", f"{'SIMULATED ' * simulated}{description}")
    dataset.BodyPartExamined = "HEAD"
    dataset.ImageType = ["DERIVED", "SECONDARY", "AXIAL", "SYNTHETIC"]
    dataset.DerivationDescription = "Synthetic CT computed from MR. No X-ray image was taken."
    dataset.ImageComments = "Synthetic CT of simulated data, not of a person" if simulated else "Synthetic CT from MR"
    dataset.Manufacturer = "radweb"
    dataset.ManufacturerModelName = "radweb pseudo-CT"
    dataset.SeriesDate = dataset.ContentDate = created.strftime("%Y%m%d")
    dataset.SeriesTime = dataset.ContentTime = created.strftime("%H%M%S")
    if dataset.StudyInstanceUID == _derived_uid(uid_seed, "study_uid"):
        dataset.StudyDate, dataset.StudyTime, dataset.StudyID = dataset.SeriesDate, dataset.SeriesTime, "1"
    dataset.KVP = None
    dataset.AcquisitionNumber = 1


def _describe_pixels(dataset: Dataset, index_to_lps: np.ndarray, shape: np.ndarray) -> None:
    spacing = _decimals(np.linalg.norm(index_to_lps[:3, :3], axis=0))
    dataset.ImageOrientationPatient = _decimals(room_axes(dataset.PatientPosition).ravel())
    dataset.PixelSpacing, dataset.SliceThickness = spacing[:2], spacing[2]
    dataset.Columns, dataset.Rows = shape[:2].tolist()
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = 1, "MONOCHROME2"
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 16, 16, 15, 1
    dataset.RescaleIntercept, dataset.RescaleSlope, dataset.RescaleType = 0, 1, "HU"
    dataset.WindowCenter, dataset.WindowWidth = 40, 400


def _conforming(keyword: str, value: str) -> str:
    """Text cut to fit its attribute. A malformed date or time is left empty; a UID is kept, since it is a link."""
    representation = dictionary_VR(keyword)
    if representation in _MAX_BYTES:
        return re.sub(r"[\\\x00-\x1f]", " ", value).encode()[: _MAX_BYTES[representation]].decode(errors="ignore")
    try:
        validate_value(representation, value, config.RAISE)
    except ValueError:
        return value if representation == "UI" else ""
    return value


def _derived_uid(uid_seed: str, purpose: str) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, f'radweb/{uid_seed}/{purpose}').int}"


def _decimals(values: np.ndarray) -> list[str]:
    return [format_number_as_ds(value) for value in (np.round(values, 6) + 0.0).tolist()]
