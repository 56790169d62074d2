"""ZIP archives read by offset, so that a worker fetches only the members that it needs."""

import bz2
import struct
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import deflate

from apps.core.errors import InputError

MAX_MEMBERS = 1_000_000
MAX_MEMBER_BYTES = 2 * 2**30
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE_BYTES = 2**30
"""Masks and blank images pack a thousandfold, so the ratio applies only beyond this size."""
MAX_DIRECTORY_BYTES = 512 * 2**20

STORED, DEFLATED, BZIP2 = 0, 8, 12
_OTHER_METHODS = {9: "Deflate64", 14: "LZMA", 93: "Zstandard", 95: "XZ", 98: "PPMd"}
_ENCRYPTED_FLAG, _UTF8_FLAG = 1, 1 << 11
_IN_ZIP64 = 0xFFFFFFFF
_ZIP64_FIELD, _UNICODE_PATH_FIELD = 0x0001, 0x7075
_MAX_COMMENT_BYTES = 0xFFFF

_END = struct.Struct("<4sH4xHIIH")
_END64 = struct.Struct("<4s28xQQQ")
_END64_LOCATOR_BYTES = 20
_ENTRY = struct.Struct("<I4xHH4xIIIHHH8xI")
_ENTRY_SIGNATURE = 0x02014B50
_LOCAL_HEADER = struct.Struct("<4s2xH18xHH")

_CLUTTER_FILES = frozenset(("", ".ds_store", "thumbs.db", "desktop.ini"))
_DAMAGED_ARCHIVE = "The ZIP archive's list of files is damaged. Make the archive again."
_DAMAGED_MEMBER = "This file is damaged in the ZIP archive. Make the archive again."


class Member(NamedTuple):
    name: str
    offset: int
    """Of the local header."""
    span: int
    """The bytes from `offset` that hold the header and the data."""
    packed_size: int
    size: int
    method: int
    crc: int


def list_members(read: Callable[[int, int], bytes], size: int) -> list[Member]:
    """The files in the order in which they are stored. `read(offset, length)` reads the archive of `size` bytes."""
    start, length, prefix = _locate_directory(read, size)
    try:
        entries = _parse_directory(bytes(read(start, length)))
    except (struct.error, StopIteration):
        raise InputError(_DAMAGED_ARCHIVE) from None
    entries.sort()
    # A member ends where the next begins, so no byte can be inflated twice.
    ends = [entry[0] for entry in entries[1:]] + [start - prefix]
    if entries and entries[-1][0] > ends[-1]:
        raise InputError(_DAMAGED_ARCHIVE)
    make = tuple.__new__  # Half the cost of calling Member.
    members = [
        make(Member, (name, offset + prefix, end - offset, packed_size, member_size, method, crc))
        for (offset, name, packed_size, member_size, method, crc), end in zip(entries, ends, strict=False)
        if not is_clutter(name)
    ]
    expanded = sum(member.size for member in members if member.size <= MAX_MEMBER_BYTES)
    if expanded > max(EXPANSION_ALLOWANCE_BYTES, MAX_EXPANSION * size):
        raise InputError(f"The ZIP archive would expand to over {MAX_EXPANSION} times its size, which is the limit.")
    return members


def extract(member: Member, window: bytes | memoryview) -> bytes:
    """The member's content, from the archive's bytes at `offset` to `offset + span`."""
    _, _, span, packed_size, size, method, crc = member
    if size > MAX_MEMBER_BYTES:
        raise InputError(f"A file in a ZIP archive may be {MAX_MEMBER_BYTES >> 30} GB at most.")
    if len(window) < _LOCAL_HEADER.size:
        raise InputError(_DAMAGED_MEMBER)
    signature, flags, name_length, extra_length = _LOCAL_HEADER.unpack_from(window)
    start = _LOCAL_HEADER.size + name_length + extra_length
    if signature != b"PK\x03\x04" or start + packed_size > span:
        raise InputError(_DAMAGED_MEMBER)
    if flags & _ENCRYPTED_FLAG:
        raise InputError("This file is encrypted. Make the ZIP archive again without a password.")
    packed = window[start : start + packed_size]
    try:
        if method == DEFLATED:
            content = bytes(deflate.deflate_decompress(packed, size)) if size else b""
        elif method == STORED:
            content = bytes(packed)
        elif method == BZIP2:
            content = bz2.BZ2Decompressor().decompress(packed, size + 1)
        else:
            raise InputError(
                f"This file is packed with {_OTHER_METHODS.get(method, f'method {method}')}, which cannot be read. "
                "Make the ZIP archive again with ordinary (Deflate) compression."
            )
    except (deflate.DeflateError, OSError):
        raise InputError(_DAMAGED_MEMBER) from None
    if len(content) != size or deflate.crc32(content) != crc:
        raise InputError(_DAMAGED_MEMBER)
    return content


def strip_common_root(names: Sequence[str]) -> list[str]:
    """Remove the one top folder that holds every name, if there is one."""
    root = names[0][: names[0].find("/") + 1] if names else ""
    if root and all(name.startswith(root) for name in names):
        return [name[len(root) :] for name in names]
    return list(names)


def is_zip(path: str) -> bool:
    return path[-4:].lower() == ".zip"


def is_clutter(path: str) -> bool:
    """A folder, or a file that an operating system leaves behind."""
    name = path[path.rfind("/") + 1 :]
    return name.lower() in _CLUTTER_FILES or name[:2] == "._" or "__MACOSX/" in path


def _locate_directory(read: Callable[[int, int], bytes], size: int) -> tuple[int, int, int]:
    """The directory's offset and length, and how many foreign bytes precede the archive."""
    tail_start = max(0, size - _MAX_COMMENT_BYTES - _END.size - _END64_LOCATOR_BYTES - _END64.size)
    tail = bytes(read(tail_start, size - tail_start)) if size else b""
    end = tail.rfind(b"PK\x05\x06", 0, max(0, len(tail) - _END.size + 4))
    if end < 0:
        if size >= 2 and bytes(read(0, 2)) == b"PK":
            raise InputError("The ZIP archive is cut short: its list of files is missing. Copy or send it again.")
        raise InputError("This is not a ZIP archive.")
    _, disk, count, length, stated_start, _ = _END.unpack_from(tail, end)
    end64 = end - _END64_LOCATOR_BYTES - _END64.size
    if end64 >= 0 and tail.startswith(b"PK\x06\x07", end - _END64_LOCATOR_BYTES):
        signature, count, length, stated_start = _END64.unpack_from(tail, end64)
        if signature != b"PK\x06\x06":
            raise InputError(_DAMAGED_ARCHIVE)
        end = end64
    if disk not in (0, 0xFFFF):
        raise InputError("This is one part of a split ZIP archive. Make a single archive, or several whole ones.")
    if count > MAX_MEMBERS or (length > MAX_DIRECTORY_BYTES and length <= size):
        raise _too_many_members()
    start = tail_start + end - length
    if start < stated_start or length < count * _ENTRY.size:
        raise InputError(_DAMAGED_ARCHIVE)
    return start, length, start - stated_start


def _too_many_members() -> InputError:
    return InputError(f"A ZIP archive may hold {MAX_MEMBERS:,} files at most. Send several smaller archives.")


def _parse_directory(directory: bytes) -> list[tuple[int, str, int, int, int, int]]:
    entries: list[tuple[int, str, int, int, int, int]] = []
    unpack, fixed_length, position, length = _ENTRY.unpack_from, _ENTRY.size, 0, len(directory)
    # The stated count is not relied on, because some tools let it wrap at 65,536.
    for _ in range(MAX_MEMBERS + 1):
        if position >= length:
            break
        signature, flags, method, crc, packed_size, size, name_length, extra_length, comment_length, offset = unpack(
            directory, position
        )
        if signature != _ENTRY_SIGNATURE:
            raise InputError(_DAMAGED_ARCHIVE)
        name_end = position + fixed_length + name_length
        raw_name = directory[position + fixed_length : name_end]
        position = name_end + extra_length + comment_length
        if extra_length and _IN_ZIP64 in (size, packed_size, offset):
            wide = _zip64_values(directory[name_end : name_end + extra_length])
            size, packed_size, offset = [next(wide) if n == _IN_ZIP64 else n for n in (size, packed_size, offset)]
        if raw_name.isascii():
            name = raw_name.decode()
        else:
            name = _decode_name(raw_name, flags, directory[name_end : name_end + extra_length])
        if "\\" in name or "\0" in name or name[:1] in "./":
            name = _relative_path(name)
        entries.append((offset, name, packed_size, size, method, crc))
    else:
        raise _too_many_members()
    if position != length:
        raise InputError(_DAMAGED_ARCHIVE)
    return entries


def _extra_field(extra: bytes, wanted: int) -> bytes:
    position = 0
    while position + 4 <= len(extra):
        kind, length = struct.unpack_from("<HH", extra, position)
        position += 4 + length
        if kind == wanted:
            return extra[position - length : position]
    return b""


def _zip64_values(extra: bytes) -> Iterator[int]:
    values = _extra_field(extra, _ZIP64_FIELD)
    return iter(struct.unpack_from(f"<{len(values) // 8}Q", values))


def _decode_name(raw_name: bytes, flags: int, extra: bytes) -> str:
    unicode_path = _extra_field(extra, _UNICODE_PATH_FIELD)
    if unicode_path[1:5] == zlib.crc32(raw_name).to_bytes(4, "little"):
        raw_name = unicode_path[5:]
    try:
        # macOS and Info-ZIP write UTF-8 without saying so.
        name = raw_name.decode("utf-8", "replace" if flags & _UTF8_FLAG else "strict")
    except UnicodeDecodeError:
        name = raw_name.decode("cp437")
    return unicodedata.normalize("NFC", name)


def _relative_path(name: str) -> str:
    return name.partition("\0")[0].replace("\\", "/").lstrip("/").removeprefix("./")
