"""Rewrites an incident's archives without one person, and tells everyone else's rows where their files went."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from apps.core.bulk import fetch_binary
from apps.core.errors import InputError
from apps.patients.mentions import Mentions
from apps.triage.models import Batch, Half, Scan, ScanUpload
from apps.triage.science.manifest import is_labels, is_manifest, match_tags
from apps.triage.services.delivery import unpack
from apps.triage.services.patient_data.tables import without_person
from apps.triage.services.planning import Plan
from apps.triage.services.recordings import Recording
from apps.uploads import blobs, contents
from apps.uploads.contents import StoredFile
from apps.uploads.models import Upload
from apps.uploads.removing import Edits, Place, place_of, places_in, relocated, rewrite


@dataclass(frozen=True)
class Subject:
    tags: set[str]
    other_tags: set[str]
    sources: list[bytes]
    """Of their scans, whose rows are gone."""
    mentions: Mentions

    def spellings_among(self, found: Sequence[str]) -> set[str]:
        return {tag for tag, known in match_tags(found, self.tags | self.other_tags).items() if known in self.tags}


def cut_out(
    subject: Subject, uploads: Sequence[ScanUpload], rosters: Sequence[Upload], batches: Sequence[Batch]
) -> set[int]:
    """Returns the blobs that the uploads no longer hold. `batches` are those that have yet to be read."""
    upload_ids = [upload.pk for upload in (*uploads, *rosters)]
    edits = Edits(removed={place for source in subject.sources for place in places_in(source)})
    listings: dict[int, list[StoredFile]] = {}
    released: set[int] = set()
    for upload in (*uploads, *rosters):
        if isinstance(upload, ScanUpload):
            edits.removed.update(map(place_of, _their_files(subject, upload)))
        archives, unreadable = contents.list_files(upload)
        released |= _drop_unreadable(subject, upload, [name for name, _ in unreadable])
        for files in archives:
            listings[files[0].blob_id] = files
            for file in files:
                if upload in rosters or is_manifest(file.path) or is_labels(file.path):
                    _edit_table(subject, file, edits)
        paths = [file.path for files in archives for file in files if place_of(file) in edits.removed]
        upload.rejected.filter(file__in=paths).delete()

    moved: dict[Place, StoredFile] = {}
    for blob_id in edits.blob_ids() & listings.keys():
        pointers = {model: _pointing_at(model, upload_ids, blob_id) for model in (Scan, Half)}
        in_use = {place for rows in pointers.values() for _, source in rows for place in places_in(source)}
        # A scan that was refiled to someone else is theirs, whatever its path says.
        for file in listings[blob_id]:
            if (place := place_of(file)) in edits.removed and place in in_use:
                edits.removed.remove(place)
                edits.paths[place] = subject.mentions.redacted(file.path)
        root = subject.mentions.redacted(listings[blob_id][0].root)
        moved |= rewrite(upload_ids, [file._replace(root=root) for file in listings[blob_id]], edits)
        for model, rows in pointers.items():
            _point(model, {pk: relocated(source, moved) for pk, source in rows})
        released.add(blob_id)
    for batch in batches:
        _replan(subject, batch, edits, moved)
    return released


def _their_files(subject: Subject, upload: ScanUpload) -> Iterator[StoredFile]:
    """Also repeats and rejected files, to which no row points."""
    delivery = unpack(upload, upload.casualty_tag)
    tags = subject.spellings_among(list(delivery.recordings))
    scanned = {_fingerprint(Recording.at("", source)) for source in subject.sources}
    owned: set[Place] = set()
    for tag, recordings in delivery.recordings.items():
        for recording in recordings:
            owned.update(map(place_of, recording.files()))
            if tag in tags or _fingerprint(recording) in scanned:
                yield from recording.files()
        owned.update(map(place_of, delivery.halves.get(tag, ())))
        yield from delivery.halves.get(tag, ()) if tag in tags else ()
    for files in contents.list_files(upload)[0]:
        for file in files:
            is_stray = place_of(file) not in owned and not is_manifest(file.path)
            if is_stray and (upload.casualty_tag in subject.tags or subject.mentions.found_in(file.path)):
                yield file


def _fingerprint(recording: Recording) -> frozenset[tuple[int, int]]:
    return frozenset((file.member.size, file.member.crc) for file in recording.files())


def _edit_table(subject: Subject, file: StoredFile, edits: Edits) -> None:
    with suppress(InputError):
        content = contents.read(file)
        rest = without_person(content, subject.tags, subject.other_tags, subject.mentions.found_in)
        if rest != content:
            edits.contents[place_of(file)] = rest


def _drop_unreadable(subject: Subject, upload: Upload, names: list[str]) -> set[int]:
    """An archive that cannot be opened has served nobody, and goes whole if it shows a sign of the person."""
    released = set()
    for stored in upload.archives.filter(name__in=names):
        texts = (chunk.decode(errors="replace").replace("\0", " ") for chunk in blobs.stream(stored.blob))
        if (
            getattr(upload, "casualty_tag", "") in subject.tags
            or subject.mentions.found_in(stored.name)
            or any(map(subject.mentions.found_in, texts))
        ):
            released.add(stored.blob_id)
            stored.delete()
    return released


def _pointing_at(model: type[Scan | Half], upload_ids: list[int], blob_id: int) -> list[tuple[int, bytes]]:
    """May give a few rows too many, whose offsets look like the blob's id."""
    return fetch_binary(
        f"SELECT id, source FROM {model._meta.db_table} WHERE upload_id = ANY(%s) AND position(%s IN source) > 0",
        [upload_ids, blob_id.to_bytes(8, "little")],
    )


def _point(model: type[Scan | Half], sources: dict[int, bytes]) -> None:
    fetch_binary(
        f"UPDATE {model._meta.db_table} AS old SET source = new.source "
        "FROM unnest(%s::bigint[], %s::bytea[]) AS new(id, source) WHERE old.id = new.id RETURNING 1",
        [list(sources), list(sources.values())],
    )


def _replan(subject: Subject, batch: Batch, edits: Edits, moved: dict[Place, StoredFile]) -> None:
    planned = Plan.unpacked(bytes(batch.plan or b""))
    tags = subject.spellings_among([*planned.recordings, *planned.listed])
    recordings = {
        tag: [
            Recording.at(each.main.path, relocated(each.source(), moved))
            for each in own
            if edits.removed.isdisjoint(places_in(each.source()))
        ]
        for tag, own in planned.recordings.items()
        if tag not in tags
    }
    batch.plan = Plan(recordings, {tag: row for tag, row in planned.listed.items() if tag not in tags}).packed()
    batch.save(update_fields=["plan"])
