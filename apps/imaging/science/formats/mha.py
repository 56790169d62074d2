"""MetaImage files that hold their own voxels. ITK's reader needs a path, and would follow one named in the header."""

import math
import re

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.formats.limits import check_shape, inflate
from apps.imaging.science.volume import Volume

_LAST_LINE = re.compile(rb"^ElementDataFile *=(.*)\n", re.MULTILINE)
_MAX_HEADER_BYTES = 2**16
_SIZES = {"CHAR": 1, "SHORT": 2, "INT": 4, "LONG": 4, "LONG_LONG": 8}
_TYPES = {"MET_FLOAT": "f4", "MET_DOUBLE": "f8"} | {
    f"MET_{sign}{name}": f"{kind}{size}" for name, size in _SIZES.items() for sign, kind in (("", "i"), ("U", "u"))
}


def is_mha(content: bytes) -> bool:
    return _LAST_LINE.search(content, 0, _MAX_HEADER_BYTES) is not None


def read_mha(content: bytes) -> Volume:
    last_line = _LAST_LINE.search(content, 0, _MAX_HEADER_BYTES)
    if last_line is None or last_line[1].strip().upper() != b"LOCAL":
        raise InputError("This MetaImage header keeps its voxels in another file. Save it as one .mha file.")
    lines = re.findall(r"^(\w+) *=(.*)", content[: last_line.start()].decode("latin-1"), re.MULTILINE)
    fields = {name: value.strip() for name, value in lines}

    def numbers(*synonyms: str) -> np.ndarray:
        for name in synonyms:
            if name in fields:
                return np.array(fields[name].split(), float)
        raise InputError(f"Its header has no {synonyms[0]}, so it cannot be placed in the patient.")

    def is_set(name: str) -> bool:
        return fields.get(name, "").lower() in ("true", "1")

    shape = [int(size) for size in numbers("DimSize")]
    if len(shape) != 3 or fields.get("ElementNumberOfChannels", "1") != "1" or not is_set("BinaryData"):
        raise InputError("It is not one three-dimensional volume of binary grey values.")
    check_shape(shape)
    directions = numbers("TransformMatrix", "Orientation", "Rotation").reshape(3, 3).T
    index_to_lps = np.eye(4)
    index_to_lps[:3, :3] = directions * numbers("ElementSpacing", "ElementSize")
    index_to_lps[:3, 3] = numbers("Offset", "Position", "Origin").reshape(3)

    big_endian = is_set("BinaryDataByteOrderMSB") or is_set("ElementByteOrderMSB")
    dtype = np.dtype(_TYPES[fields["ElementType"]]).newbyteorder(">" if big_endian else "<")
    size = math.prod(shape) * dtype.itemsize
    stored = inflate(content[last_line.end() :], size) if is_set("CompressedData") else content[last_line.end() :]
    if len(stored) != size:
        raise InputError(f"It holds {len(stored):,} bytes of voxels where its header promises {size:,}.")
    return Volume(np.frombuffer(stored, dtype).reshape(shape, order="F").astype(np.float32), index_to_lps)
