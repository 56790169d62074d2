"""The size that a compressed frame claims. Codecs allocate by it, whatever the DICOM header says."""

from collections.abc import Mapping

import libjpeg
import openjpeg

from apps.core.errors import InputError


def check_codestream(codestream: bytes, shape: tuple[int, ...]) -> None:
    if codestream.startswith(b"\xff\xd8"):
        claimed: Mapping[str, object] = libjpeg.get_parameters(codestream)
    elif codestream.startswith((b"\xff\x4f", b"\0\0\0\x0cjP")):
        claimed = openjpeg.get_parameters(codestream)
    else:
        return
    if (claimed["rows"], claimed["columns"]) != shape:
        raise InputError("Its compressed pixels are of another size than its header says.")
