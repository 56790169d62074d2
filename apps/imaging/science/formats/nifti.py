"""NIfTI-1 and NIfTI-2, plain or gzipped."""

import gzip
import io
import math

import nibabel
import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.formats.limits import check_shape
from apps.imaging.science.volume import Volume

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_MAX_HEADER_BYTES = 2**24


def is_nifti(content: bytes) -> bool:
    return _header_class(_opened(content).read(540)) is not None


def read_nifti(content: bytes) -> Volume:
    stream = _opened(content)
    start = stream.read(540)
    header_class = _header_class(start)
    if header_class is None:
        raise InputError("This is not a NIfTI file.")
    header = header_class(start[: header_class.sizeof_hdr], check=False)
    shape, dtype, offset = (*header.get_data_shape(), 1, 1), header.get_data_dtype(), header.get_data_offset()
    if math.prod(shape[3:]) != 1:
        raise InputError(f"This is a time series or a vector image of {math.prod(shape[3:])} volumes, not one volume.")
    if dtype.kind not in "iuf":
        raise InputError("It holds colours or complex numbers, not grey values.")
    check_shape(shape[:3])
    if not (header["sform_code"] > 0 or header["qform_code"] > 0):
        raise InputError("It has no orientation (neither qform nor sform), so left and right are unknown.")
    if not header_class.sizeof_hdr <= offset <= _MAX_HEADER_BYTES:
        raise InputError("Its header does not say where the voxels start.")
    if header["pixdim"][0] == 0:
        header["pixdim"][0] = 1
    affine = header.get_sform() if header["sform_code"] > 0 else header.get_qform()
    affine[:3] *= _MILLIMETRES.get(header.get_xyzt_units()[0], 1.0)

    size = math.prod(shape) * dtype.itemsize
    stream.seek(offset)
    # Asking for one byte more makes gzip verify its checksum.
    stored = stream.read(size + 1)
    if len(stored) < size:
        raise InputError("The file is cut short.")
    voxels = np.frombuffer(stored, dtype, math.prod(shape)).reshape(shape[:3], order="F").astype(np.float32)
    slope, intercept = header.get_slope_inter()
    if slope is not None:
        voxels *= slope
        voxels += intercept
    return Volume(voxels, RAS_TO_LPS @ affine)


def _opened(content: bytes) -> io.BufferedIOBase:
    stream = io.BytesIO(content)
    return gzip.GzipFile(fileobj=stream) if content.startswith(b"\x1f\x8b") else stream


def _header_class(start: bytes) -> type[nibabel.Nifti1Header] | None:
    if start[344:348] == b"n+1\0":
        return nibabel.Nifti1Header
    return nibabel.Nifti2Header if start[4:8] == b"n+2\0" else None
