"""Which DICOM files radweb takes, and the status with which it refuses the others."""

import io
import re
from dataclasses import dataclass
from enum import IntEnum

CT_IMAGE = "1.2.840.10008.5.1.4.1.1.2"
ENHANCED_CT_IMAGE = "1.2.840.10008.5.1.4.1.1.2.1"
MR_IMAGE = "1.2.840.10008.5.1.4.1.1.4"
ENHANCED_MR_IMAGE = "1.2.840.10008.5.1.4.1.1.4.1"
SOP_CLASSES = (CT_IMAGE, ENHANCED_CT_IMAGE, MR_IMAGE, ENHANCED_MR_IMAGE)

UNCOMPRESSED = ("1.2.840.10008.1.2.1", "1.2.840.10008.1.2")
LOSSLESS = tuple(f"1.2.840.10008.1.2.{ending}" for ending in ("4.70", "4.57", "4.80", "4.90", "5"))
TRANSFER_SYNTAXES = UNCOMPRESSED + LOSSLESS

MAX_BYTES = 256 * 2**20
UID = re.compile(r"[0-9][0-9.]{0,63}")


class Status(IntEnum):
    SUCCESS = 0x0000
    PROCESSING_FAILURE = 0x0110
    CLASS_NOT_SUPPORTED = 0x0122
    NOT_AUTHORISED = 0x0124
    OUT_OF_RESOURCES = 0xA700
    CANNOT_UNDERSTAND = 0xC000
    SYNTAX_NOT_SUPPORTED = 0xC122


class Refused(Exception):
    def __init__(self, status: Status, class_uid: str = "", instance_uid: str = "") -> None:
        super().__init__(status.name)
        self.status, self.class_uid, self.instance_uid = status, class_uid, instance_uid


@dataclass(frozen=True)
class Instance:
    content: bytes
    class_uid: str
    uid: str
    series_uid: str
    announced_images: int


def identify(content: bytes, only_study: str | None = None) -> Instance:
    """Reads no further than is needed to sort a Part 10 file into its series."""
    from pydicom import dcmread
    from pydicom.filereader import read_dataset

    if content[128:132] != b"DICM":
        raise Refused(Status.CANNOT_UNDERSTAND)
    try:
        stream = io.BytesIO(content)
        stream.seek(132)
        meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
        named = str(meta.MediaStorageSOPClassUID), str(meta.MediaStorageSOPInstanceUID)
        if named[0] not in SOP_CLASSES:
            raise Refused(Status.CLASS_NOT_SUPPORTED, *named)
        if meta.TransferSyntaxUID not in TRANSFER_SYNTAXES:
            raise Refused(Status.SYNTAX_NOT_SUPPORTED, *named)
        dataset = dcmread(io.BytesIO(content), stop_before_pixels=True)
        uid, series_uid = str(dataset.get("SOPInstanceUID")), str(dataset.get("SeriesInstanceUID"))
        study_uid = dataset.get("StudyInstanceUID")
        announced = 0 if "NumberOfFrames" in dataset else int(dataset.get("ImagesInAcquisition") or 0)
    except Refused:
        raise
    except Exception as error:  # pydicom meets a damaged file with errors of many kinds.
        raise Refused(Status.CANNOT_UNDERSTAND) from error
    if not (UID.fullmatch(uid) and UID.fullmatch(series_uid)):
        raise Refused(Status.CANNOT_UNDERSTAND, *named)
    if only_study and study_uid != only_study:
        raise Refused(Status.PROCESSING_FAILURE, *named)
    if len(content) > MAX_BYTES:
        raise Refused(Status.OUT_OF_RESOURCES, *named)
    return Instance(content, named[0], uid, series_uid, announced)
