"""One DICOM file: what it is, where its frames lie, and their values."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.filereader import read_dataset
from pydicom.pixels import apply_modality_lut, iter_pixels

from apps.core.errors import InputError
from apps.imaging.science.formats.codestreams import check_codestream
from apps.imaging.science.formats.dicom_header import (
    description_of,
    functional_group,
    image_type,
    number,
    read_header,
    text,
)
from apps.imaging.science.formats.limits import check_inflated_size, check_shape
from apps.imaging.science.formats.results import Source, parsing

_NOT_ANATOMY = {
    "MOSAIC": "a mosaic (slices tiled in one picture, as in functional and perfusion scans)",
    "LOCALIZER": "a localiser",
    "DIFFUSION": "a diffusion scan",
    "PERFUSION": "a perfusion scan",
    "PROJECTION IMAGE": "a projection",
}
_PADDING = -30_000.0


@dataclass(frozen=True, slots=True)
class Frame:
    shape: tuple[int, int]
    """Rows and columns."""
    origin: np.ndarray
    steps: np.ndarray
    """The LPS step from one column to the next, and from one row to the next."""
    thickness_mm: float


@dataclass(frozen=True, slots=True)
class Instance:
    source: Source
    uid: str
    modality: str
    description: str
    header: dict[str, Any]
    frames: list[Frame]
    unusable_as: str
    """What the file is, if it is no slice of an anatomical volume."""


def is_dicom(content: bytes) -> bool:
    """Old archives leave out the preamble, and start with group 2 or 8."""
    return content[128:132] == b"DICM" or (content[:2] in (b"\2\0", b"\x08\0") and b"1.2.840.10008" in content[:1024])


def read_instance(source: Source, content: bytes) -> Instance | None:
    """None for a DICOMDIR, which only lists the other files."""
    with parsing("DICOM"):
        dataset = _parse(content)
        if dataset.file_meta.get("MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
            return None
        if not text(dataset, "SeriesInstanceUID"):
            raise InputError("This DICOM file is cut short, or belongs to no series.")
        unusable_as = _unusable_as(dataset)
        return Instance(
            source,
            text(dataset, "SOPInstanceUID"),
            text(dataset, "Modality"),
            description_of(dataset),
            read_header(dataset),
            [] if unusable_as else _frames(dataset),
            unusable_as,
        )


def decode_frames(content: bytes, outputs: list[np.ndarray]) -> None:
    """Writes each frame's rescaled values into its output. CT padding goes far below air."""
    with parsing("DICOM"):
        dataset = _parse(content)
        if dataset.file_meta.TransferSyntaxUID.is_compressed:
            for codestream in generate_frames(dataset.PixelData, number_of_frames=len(outputs)):
                check_codestream(codestream, outputs[0].shape)
        for index, (stored, output) in enumerate(zip(iter_pixels(dataset), outputs, strict=True)):
            scaling = functional_group(dataset, index, "PixelValueTransformationSequence")
            is_ct = text(dataset, "Modality") == "CT"
            if scaling.get("ModalityLUTSequence"):
                output[:] = apply_modality_lut(stored, scaling)
            elif is_ct and not text(scaling, "RescaleIntercept"):
                raise InputError("It has no Rescale Intercept, so its Hounsfield units are unknown.")
            else:
                output[:] = stored * float(scaling.get("RescaleSlope") or 1) + float(
                    scaling.get("RescaleIntercept") or 0
                )
            if is_ct and isinstance(padding := dataset.get("PixelPaddingValue"), int):
                # Some scanners declare a padding value that is also the value of water.
                output[(stored == np.array(padding).astype(stored.dtype)) & (np.abs(output) > 900)] = _PADDING


def _parse(content: bytes) -> Dataset:
    stream = io.BytesIO(content)
    stream.seek(132 if content[128:132] == b"DICM" else 0)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        check_inflated_size(stream.read())
    dataset = pydicom.dcmread(io.BytesIO(content), force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    return dataset


def _unusable_as(dataset: Dataset) -> str:
    kind = uid.UID(text(dataset, "SOPClassUID")).name.removesuffix(" Storage")
    if "PixelData" not in dataset:
        if "Image" in kind:
            raise InputError("This DICOM image is cut short: it has no pixels.")
        return f"a {kind} object without pixels"
    if text(dataset, "Modality") not in ("MR", "CT") or "Secondary Capture" in kind:
        return f"a {kind} of modality {text(dataset, 'Modality')}"
    terms = image_type(dataset)
    if known := next((name for term, name in _NOT_ANATOMY.items() if term in terms), ""):
        return known
    return "" if text(dataset, "PhotometricInterpretation").startswith("MONOCHROME") else "a colour picture"


def _frames(dataset: Dataset) -> list[Frame]:
    count, shape = int(number(dataset, "NumberOfFrames")) or 1, (int(dataset.Rows), int(dataset.Columns))
    check_shape((*shape, count))
    frames = []
    for index in range(count):
        measures = functional_group(dataset, index, "PixelMeasuresSequence")
        position = functional_group(dataset, index, "PlanePositionSequence").get("ImagePositionPatient")
        orientation = functional_group(dataset, index, "PlaneOrientationSequence").get("ImageOrientationPatient")
        if not (position and orientation and measures.get("PixelSpacing")):
            raise InputError("This DICOM image has no position, orientation or pixel spacing, so it cannot be placed.")
        directions = np.array(orientation, float).reshape(2, 3)
        spacing = np.array(measures.PixelSpacing, float).reshape(2, 1)[::-1]
        origin = np.array(position, float).reshape(3)
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        if not (np.abs(lengths - 1).max() < 0.01 and spacing.min() > 0 and np.isfinite([*origin, *spacing.flat]).all()):
            raise InputError("This DICOM image's position, orientation or pixel spacing is not valid.")
        frames.append(Frame(shape, origin, directions / lengths * spacing, number(measures, "SliceThickness")))
    return frames
