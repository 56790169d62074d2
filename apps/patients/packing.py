"""The files of an export, and the ZIP that streams them."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import BinaryField, Model

from apps.core.errors import InputError
from apps.uploads import contents
from apps.uploads.contents import StoredFile

Entry = tuple[str, Iterable[bytes]]
"""A path in the ZIP, and its content in pieces."""
COMPRESSED = (".gz", ".zip", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv")


def fields_of(row: Model) -> dict[str, Any]:
    fields = (field for field in row._meta.concrete_fields if not isinstance(field, BinaryField))
    return {field.name: getattr(row, field.attname) for field in fields}


def as_json(path: str, content: dict[str, Any]) -> Entry:
    return path, [json.dumps(content, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2).encode()]


def originals(folder: str, files: Iterable[StoredFile]) -> Iterator[Entry]:
    """A file that arrived damaged is replaced by a note that says so."""
    for file in files:
        path = f"{folder}/original/{file.path}"
        try:
            yield path, [contents.read(file)]
        except InputError as error:
            yield f"{path}.unreadable.txt", [str(error).encode()]


class _Outlet(io.RawIOBase):
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, piece: Any) -> int:
        self.pieces.append(bytes(piece))
        return len(piece)

    def drain(self) -> list[bytes]:
        pieces, self.pieces = self.pieces, []
        return pieces


def zip_chunks(entries: Iterable[Entry]) -> Iterator[bytes]:
    outlet, taken = _Outlet(), set()
    with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED) as archive:
        for wanted, pieces in entries:
            # An uploaded name must not lead out of the folder in which the export is unpacked.
            path = "/".join(part for part in wanted.replace("\\", "/").split("/") if part.strip("."))
            while path in taken:
                folder, slash, name = path.rpartition("/")
                path = f"{folder}{slash}again/{name}"
            taken.add(path)
            # Level 0 rather than ZIP_STORED, which some readers refuse in a streamed archive.
            archive.compresslevel = 0 if path.lower().endswith(COMPRESSED) else 1
            with archive.open(path, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield from outlet.drain()
    yield from outlet.drain()
