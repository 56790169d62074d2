import hashlib
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.core.zipping import zip_files
from apps.uploads import blobs, parts
from apps.uploads.models import Archive, Blob, Chunk, Part
from tests.triage.station import Station, scans_of


@pytest.fixture
def station(member):
    return Station(member)


def put(client, part, offset, piece):
    return client.put(f"/api/v1/parts/{part}/?offset={offset}", piece, content_type="application/octet-stream")


def sent(station, name, content):
    part = station.create("parts", name=name, size=len(content))
    assert put(station.client, part, 0, content).json()["sha256"]
    return part


def test_repeated_overlapping_and_early_pieces_are_harmless(station):
    content = random.Random(0).randbytes(3 * blobs.CHUNK_BYTES + 5)
    part = station.create("parts", name="a.zip", size=len(content))
    pieces = [(0, 700), (0, 700), (900, 1000), (500, 2**20), (2**20, 2**21 + 9), (10, 20), (2**21, len(content))]
    offsets = [put(station.client, part, start, content[start:stop]).json()["offset"] for start, stop in pieces]
    assert offsets == [700, 700, 700, 2**20, 2**21 + 9, 2**21 + 9, len(content)]
    assert station.get(f"parts/{part}/")["sha256"] == hashlib.sha256(content).hexdigest()
    assert blobs.read(Part.objects.get().blob) == content


@pytest.mark.parametrize("offset", [-1, "x", "", 8])
def test_a_piece_outside_the_file_is_refused(station, offset):
    part = station.create("parts", name="a.zip", size=10)
    assert put(station.client, part, offset, b"abc").status_code == 400


def test_the_same_key_finds_the_part_again(station):
    first, again, changed = (station.create("parts", name="a.zip", size=10, key=key) for key in "aab")
    assert first == again != changed


def test_a_colleague_can_neither_see_nor_use_a_part(station, client_for, team):
    part = sent(station, "a.zip", b"content")
    colleague = Station(client_for(team))
    assert colleague.client.get(f"/api/v1/parts/{part}/").status_code == 404
    assert colleague.post_files({}, parts=part).status_code == 400


def test_an_archive_is_adopted_without_a_copy_and_used_once(station):
    part = sent(station, "scans.zip", zip_files(scans_of("A1", 0, scans=2)))
    grown = Part.objects.get().blob_id
    upload = station.upload_loose({}, parts=part)
    assert Archive.objects.get().blob == Blob.objects.get(pk=grown)
    assert upload["archives"][0]["sha256"] == station.get(f"parts/{part}/")["sha256"]
    assert station.get(f"parts/{part}/")["upload"] == upload["id"]
    assert station.casualty("A1")["scans_total"] == 2
    assert station.post_files({}, parts=part).status_code == 409


def test_content_that_is_stored_already_is_kept_once(station):
    archive = zip_files(scans_of("A1", 0, scans=2))
    station.upload_loose({"scans.zip": archive})
    station.upload_loose({}, parts=sent(station, "again.zip", archive))
    assert (Archive.objects.count(), Blob.objects.count()) == (2, 1)


def test_a_loose_part_joins_the_files_of_the_request(station):
    (first, first_content), (second, second_content) = scans_of("A1", 0, scans=1).items()
    upload = station.upload_loose({"x": first_content}, paths=[first], parts=sent(station, second, second_content))
    assert (upload["rejected"], station.casualty("A1")["scans_total"], Blob.objects.count()) == ([], 1, 1)


def test_an_unfinished_part_or_no_file_at_all_is_refused(station):
    unfinished = station.post_files({}, parts=station.create("parts", name="a.zip", size=10))
    assert unfinished.json()["fields"] == {"parts": ["Only 0 of the 10 bytes of a.zip have arrived."]}
    assert list(station.post_files({}).json()["fields"]) == ["files"]


def test_limits_are_stated_and_deleting_makes_room(station, settings):
    largest = {"name": "a.zip", "size": settings.UPLOAD_MAX_BYTES}
    assert station.post("parts/", name="a.zip", size=settings.UPLOAD_MAX_BYTES + 1).status_code == 413
    waiting = [station.create("parts", **largest) for _ in range(5)]
    assert "100 GiB" in station.post("parts/", **largest).json()["detail"]
    assert station.client.delete(f"/api/v1/parts/{waiting[0]}/").status_code == 204
    assert station.post("parts/", **largest).status_code == 201


def test_a_new_part_clears_abandoned_ones_but_no_archive(station):
    station.upload_loose({}, parts=sent(station, "scans.zip", zip_files(scans_of("A1", 0, scans=2))))
    sent(station, "abandoned.zip", b"content")
    Part.objects.update(updated_at=timezone.now() - parts.KEPT_FOR - timedelta(minutes=1))
    new = station.create("parts", name="new.zip", size=10)
    assert Part.objects.get().pk == new
    assert set(Chunk.objects.values_list("blob", flat=True)) == {Archive.objects.get().blob_id}
