import io

import pytest
from django.core.management import CommandError, call_command

from apps.uploads import blobs, parts
from apps.uploads.models import Archive, Chunk, Upload


def test_verify_names_changed_and_missing_bytes_and_passes_over_unused_parts(member, team, capsys):
    sound, changed, short = (blobs.store(io.BytesIO(letter * (blobs.CHUNK_BYTES + 1))) for letter in (b"a", b"b", b"c"))
    upload = Upload.objects.create(team=team, created_by=member.user)
    archive = Archive.objects.create(upload=upload, name="scans.zip", blob=changed)
    parts.begin(member.user, "unfinished.zip", 10)
    call_command("verify")
    assert "All 3 stored files" in capsys.readouterr().out

    Chunk.objects.filter(blob=changed, position=1).update(content=b"x")
    Chunk.objects.filter(blob=short, position=1).delete()
    with pytest.raises(CommandError, match="2 of 3"):
        call_command("verify")
    report = capsys.readouterr().out
    assert f"({changed.sha256}) does not match its hash. Used by: archive {archive.pk}." in report
    assert f"({short.sha256}) has 1,048,576 of its 1,048,577 bytes" in report
    assert sound.sha256 not in report
