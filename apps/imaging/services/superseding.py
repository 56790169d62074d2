"""What becomes of a volume when more of its series arrives."""

from django.db import transaction
from django.db.models import Q

from apps.accounts import audit
from apps.imaging.models import ImageUpload, PseudoCt, PseudoCtModel, Series, Validation
from apps.uploads.removing import delete_unused


@transaction.atomic
def supersede(earlier: ImageUpload, later: ImageUpload) -> None:
    """An unused volume goes. One in use is marked, and its pseudo-CTs need a new signature."""
    doubt = f"The series is out of date: more of it arrived later, and upload {later.pk} replaces it."
    ImageUpload.objects.filter(pk=earlier.pk).update(doubt=doubt, conflict="")
    for series in earlier.series.select_for_update():
        made = PseudoCt.objects.filter(Q(series=series) | Q(series_t2=series))
        for pseudo_ct in made.select_for_update():
            flags = [*pseudo_ct.flags, doubt]
            made.filter(pk=pseudo_ct.pk).update(flags=flags, signed_by=None, signed_at=None, signed_reason="")
        if made.exists() or _is_a_reference(series):
            series.notes.append(doubt)
            series.save(update_fields=["notes"])
        else:
            series.delete()
            delete_unused([series.volume_id])
    audit.record(later.created_by, "superseded", earlier, earlier.team_id, by_upload=later.pk)


def _is_a_reference(series: Series) -> bool:
    return (
        PseudoCt.objects.filter(series_ct=series).exists()
        or PseudoCtModel.objects.filter(series=series).exists()
        or Validation.objects.filter(series=series).exists()
    )
