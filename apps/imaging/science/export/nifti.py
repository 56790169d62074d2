"""A volume as a gzipped NIfTI-1 file."""

import gzip

import nibabel

from apps.imaging.science.formats.nifti import RAS_TO_LPS
from apps.imaging.science.volume import Volume


def nifti_bytes(volume: Volume, description: str) -> bytes:
    stored_type = {"bool": "uint8", "float16": "float32", "int64": "int32"}.get(volume.voxels.dtype.name)
    affine = RAS_TO_LPS @ volume.index_to_lps
    image = nibabel.Nifti1Image(volume.voxels.astype(stored_type) if stored_type else volume.voxels, affine)
    image.set_qform(affine, code="scanner")
    image.set_sform(affine, code="scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description.encode()[:79].decode(errors="ignore").encode()
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)
