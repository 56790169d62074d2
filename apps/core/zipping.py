"""Files as one ZIP in memory, uncompressed, with the same bytes every time."""

import io
import zipfile
from collections.abc import Iterable, Mapping


def zip_files(files: Mapping[str, bytes] | Iterable[tuple[str, bytes]]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items() if isinstance(files, Mapping) else files:
            archive.writestr(zipfile.ZipInfo(path), content)
    return packed.getvalue()
