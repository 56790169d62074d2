"""An upload's files sorted by their content, and read one volume at a time."""

from collections.abc import Callable, Iterator, Sequence

from apps.core.errors import InputError
from apps.imaging.science.formats.dicom_instances import Instance, is_dicom, read_instance
from apps.imaging.science.formats.dicom_series import read_series
from apps.imaging.science.formats.results import Image, Refusal, Source
from apps.imaging.science.formats.volume_files import is_volume_file, read_volume_file

_SIGNATURES = {
    b"solid": "an STL surface mesh",
    b"%PDF": "a PDF document",
    b"\x89PNG": "a PNG picture",
    b"\xff\xd8\xff": "a JPEG picture",
    b"PK\3\4": "a ZIP archive or an office document",
    b"NRRD": "an NRRD file",
}


def read_images(files: Sequence[Source], progress: Callable[[float, str], None]) -> Iterator[Image | Refusal]:
    series: dict[str, list[Instance]] = {}
    # Each file counts twice: once when it is recognised, and once when it is decoded.
    done, total = 0, 2 * len(files)
    for source in files:
        progress(done / total, "Reading files")
        found = _read_file(source)
        done += 1 if isinstance(found, Instance) else 2
        if isinstance(found, Instance):
            series.setdefault(found.header["series_uid"], []).append(found)
        elif found:
            yield found
        del found
    for instances in series.values():
        progress(done / total, f"Reading {instances[0].description}")
        yield from read_series(instances)
        done += len(instances)


def _read_file(source: Source) -> Instance | Image | Refusal | None:
    path, fetch = source
    try:
        content = fetch()
        if is_dicom(content):
            return read_instance(source, content)
        if is_volume_file(content):
            return read_volume_file(path, content)
    except InputError as error:
        return Refusal(path, str(error))
    return Refusal(path, f"This is {_stray_kind(content)}, not a DICOM, NIfTI or MHA image.")


def _stray_kind(content: bytes) -> str:
    if len(content) == 84 + 50 * int.from_bytes(content[80:84], "little"):
        return _SIGNATURES[b"solid"]
    known = (kind for signature, kind in _SIGNATURES.items() if content.startswith(signature))
    return next(known, "another kind of file" if content else "an empty file")
