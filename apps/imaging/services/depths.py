"""What a pseudo-CT does to a beam."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import Role, Team, User
from apps.accounts.scoping import owning_team
from apps.core.errors import InputError
from apps.imaging.models import DensityCurve, PseudoCt
from apps.imaging.science import beam
from apps.imaging.services.synthesis import computed
from apps.imaging.services.volumes import for_viewing

ANGLES_DEG = np.arange(360)


def curve_of(team_id: int) -> list[tuple[float, float]]:
    stored = DensityCurve.objects.filter(team=team_id).first()
    return [(hu, density) for hu, density in stored.points] if stored else beam.DEFAULT_CURVE


@transaction.atomic
def set_curve(user: User, table: bytes, team: Team | None = None) -> DensityCurve:
    team = owning_team(user, team, [Role.PHYSICIST])
    curve, _ = DensityCurve.objects.update_or_create(team=team, defaults={"points": beam.read_curve(table)})
    audit.record(user, "changed", curve, team.pk, points=curve.points)
    return curve


def depths(pseudo_ct: PseudoCt, target_lps: Sequence[float]) -> dict[str, Any]:
    curve, position = curve_of(pseudo_ct.team_id), pseudo_ct.series.header.get("patient_position") or "HFS"

    def through(blob_id: int) -> tuple[np.ndarray, np.ndarray]:
        return beam.water_equivalent_depths(for_viewing(blob_id), curve, target_lps, ANGLES_DEG, position)

    pseudo_mm, water_mm = through(computed(pseudo_ct).pk)
    ct_mm = None
    if pseudo_ct.aligned_ct_id:
        # The CT may not reach as far as the target.
        with suppress(InputError):
            ct_mm = through(pseudo_ct.aligned_ct_id)[0].round(2).tolist()
    return {
        "angles_deg": ANGLES_DEG.tolist(),
        "pseudo_ct_mm": pseudo_mm.round(2).tolist(),
        "water_mm": water_mm.round(2).tolist(),
        "ct_mm": ct_mm,
    }
