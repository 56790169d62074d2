import io
import unicodedata
import zipfile
from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.errors import InputError
from apps.uploads import archive
from apps.uploads.archive import extract, list_members, strip_common_root

FILES = {"a/1.DSC": b"first " * 40, "a/1.DTA": bytes(range(200)), "b.csv": b"third"}


class Pipe(io.BytesIO):
    """Cannot seek, which makes zipfile write data descriptors."""

    def seek(self, *_):
        raise OSError


def zipped(files, method=zipfile.ZIP_DEFLATED, streamed=False, zip64=False, comment=b""):
    buffer = Pipe() if streamed else io.BytesIO()
    with (
        mock.patch.object(zipfile, "ZIP64_LIMIT", -1 if zip64 else zipfile.ZIP64_LIMIT),
        zipfile.ZipFile(buffer, "w", method) as writer,
    ):
        writer.comment = comment
        for name, content in files.items():
            writer.writestr(name, content)
    return buffer.getvalue()


def listed(data):
    return list_members(lambda offset, length: data[offset : offset + length], len(data))


def content_of(member, data):
    return extract(member, memoryview(data)[member.offset : member.offset + member.span])


def unpacked(data):
    return {member.name: content_of(member, data) for member in listed(data)}


@given(
    files=st.dictionaries(st.from_regex(r"([ab伤é ]{1,3}/){0,2}[cdü员]{1,4}", fullmatch=True), st.binary(), max_size=6),
    method=st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2]),
    streamed=st.booleans(),
    zip64=st.booleans(),
    comment=st.sampled_from([b"", b"made at station 3"]),
    prefix=st.sampled_from([b"", b"self-extractor"]),
)
def test_agrees_with_zipfile(files, method, streamed, zip64, comment, prefix):
    data = prefix + zipped(files, method, streamed, zip64, comment)
    expected = [
        (entry.filename, entry.header_offset, entry.compress_size, entry.file_size, entry.compress_type, entry.CRC)
        for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()
    ]
    assert [member[:2] + member[3:] for member in listed(data)] == expected
    assert unpacked(data) == files


def test_folders_and_clutter_are_skipped():
    clutter = ["a/", "__MACOSX/a/._1.DSC", "a/.DS_Store", "a/Thumbs.db", "a/._1.DTA", "b\\"]
    assert unpacked(zipped(dict.fromkeys(clutter, b"") | FILES)) == FILES


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        (b"a\\b.DSC", "a/b.DSC"),
        (b"./a/b.DSC", "a/b.DSC"),
        ("Müller/1".encode("cp437"), "Müller/1"),
        ("张三/1".encode(), "张三/1"),
        (unicodedata.normalize("NFD", "José/1").encode(), "José/1"),
    ],
)
def test_names_as_other_tools_write_them(stored, name):
    placeholder = "x" * len(stored)
    assert unpacked(zipped({placeholder: b"1"}).replace(placeholder.encode(), stored)) == {name: b"1"}


@pytest.mark.parametrize(("position", "reason"), [(6, "encrypted"), (40, "damaged"), (0, "damaged")])
def test_one_bad_member_fails_no_other(position, reason):
    data = bytearray(zipped(FILES))
    data[position] ^= 1
    bad, *others = listed(bytes(data))
    with pytest.raises(InputError, match=reason):
        content_of(bad, data)
    assert [content_of(member, data) for member in others] == list(FILES.values())[1:]


def test_an_unsupported_method_is_named():
    with pytest.raises(InputError, match="LZMA"):
        unpacked(zipped(FILES, zipfile.ZIP_LZMA))


@pytest.mark.parametrize(("size", "reason"), [(10, "damaged"), (archive.MAX_MEMBER_BYTES + 1, "2 GB at most")])
def test_a_member_cannot_exceed_its_stated_size_or_the_limit(size, reason):
    data = zipped({"zeros": bytes(100_000)})
    with pytest.raises(InputError, match=reason):
        content_of(listed(data)[0]._replace(size=size), data)


@pytest.mark.parametrize(
    ("limit", "reason"), [("MAX_MEMBERS", "files at most"), ("EXPANSION_ALLOWANCE_BYTES", "expand")]
)
def test_archive_limits(monkeypatch, limit, reason):
    monkeypatch.setattr(archive, limit, 2)
    with pytest.raises(InputError, match=reason):
        listed(zipped(FILES | {"zeros": bytes(2_000_000)}))


@pytest.mark.parametrize(
    ("data", "reason"), [(zipped(FILES)[:-40], "cut short"), (b"", "not a ZIP"), (b"a,b", "not a ZIP")], ids=range(3)
)
def test_what_is_not_a_whole_archive_is_refused(data, reason):
    with pytest.raises(InputError, match=reason):
        listed(data)


@pytest.mark.parametrize("zip64", [False, True])
def test_no_damaged_byte_gives_wrong_content(zip64):
    whole = zipped(FILES, zip64=zip64)
    for position in range(len(whole)):
        data = bytearray(whole)
        data[position] ^= 0xFF
        with suppress(InputError):
            assert list(unpacked(bytes(data)).values()) == list(FILES.values())


@pytest.mark.parametrize(
    ("names", "stripped"),
    [(["r/a/1", "r/a/2"], ["a/1", "a/2"]), (["r/1", "rr/2"], ["r/1", "rr/2"]), (["1", "r/2"], ["1", "r/2"]), ([], [])],
)
def test_one_common_root_is_stripped(names, stripped):
    assert strip_common_root(names) == stripped
