"""Volumes written as classic DICOM series, as a scanner would send them."""

import io

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid


def mr_series(
    volume, patient_id="MR-001", patient_name="Phantom^Head", issuer="", description="T1 MPRAGE", **attributes
) -> dict[str, bytes]:
    """A file for each k, by name. `attributes` are DICOM keywords, and replace the defaults."""
    spacing = volume.spacing_mm
    dataset = Dataset()
    dataset.update(
        {
            "SpecificCharacterSet": "ISO_IR 192",
            "SOPClassUID": uid.MRImageStorage,
            "Modality": "MR",
            "ImageType": ["ORIGINAL", "PRIMARY", "M", "DIS3D"],
            "PatientID": patient_id,
            "PatientName": patient_name,
            "IssuerOfPatientID": issuer,
            "PatientPosition": "HFS",
            "BodyPartExamined": "HEAD",
            "StudyInstanceUID": uid.generate_uid(),
            "StudyDate": "20240102",
            "StudyTime": "093000",
            "StudyID": "1",
            "SeriesInstanceUID": uid.generate_uid(),
            "SeriesDescription": description,
            "FrameOfReferenceUID": uid.generate_uid(),
            "ImageOrientationPatient": _decimals((volume.index_to_lps[:3, :2] / spacing[:2]).T.ravel()),
            "PixelSpacing": _decimals(spacing[1::-1]),
            "SliceThickness": _decimals(spacing)[2],
            "Columns": volume.voxels.shape[0],
            "Rows": volume.voxels.shape[1],
            "SamplesPerPixel": 1,
            "PhotometricInterpretation": "MONOCHROME2",
            "BitsAllocated": 16,
            "BitsStored": 16,
            "HighBit": 15,
            "PixelRepresentation": 1,
        }
        | attributes
    )
    files = {}
    for k, plane in enumerate(volume.voxels.T):
        dataset.SOPInstanceUID = uid.generate_uid()
        dataset.InstanceNumber = k + 1
        dataset.ImagePositionPatient = _decimals((volume.index_to_lps @ (0, 0, k, 1))[:3])
        dataset.PixelData = np.rint(plane).astype("<i2").tobytes()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        files[f"IM{k + 1:04}"] = part10(dataset)
    return files


def ct_series(volume, **attributes) -> dict[str, bytes]:
    ct = {"SOPClassUID": uid.CTImageStorage, "Modality": "CT", "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"]}
    return mr_series(
        volume, **ct | {"description": "Planning CT", "RescaleSlope": 1, "RescaleIntercept": 0} | attributes
    )


def part10(dataset) -> bytes:
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def _decimals(values):
    return [f"{value:.6f}" for value in values]
