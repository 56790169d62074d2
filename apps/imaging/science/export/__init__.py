"""Volumes written as NIfTI, and as a DICOM CT series."""

from apps.imaging.science.export.dicom import dicom_series
from apps.imaging.science.export.nifti import nifti_bytes

__all__ = ["dicom_series", "nifti_bytes"]
