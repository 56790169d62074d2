"""A pseudo-CT model as a file, for another site: safetensors, with its record as JSON in one more array."""

import json
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import safetensors.numpy
from django.db import transaction
from rest_framework import serializers

from apps.accounts.models import Team, User
from apps.accounts.scoping import owning_team
from apps.core.errors import InputError
from apps.core.fields import FiniteFloatField
from apps.imaging.models import METHODS, PseudoCtModel
from apps.imaging.science.vocabulary import Method
from apps.learning import services as learning
from apps.uploads import contents
from apps.uploads import services as uploads
from apps.uploads.models import Upload

RECORD = "radweb.json"
FORMAT_VERSION = 1


class RecordSerializer(serializers.Serializer):
    format = serializers.ChoiceField([FORMAT_VERSION])
    method = serializers.ChoiceField(METHODS)
    simulated = serializers.BooleanField()
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1)
    rows = serializers.DictField(child=serializers.DictField(child=FiniteFloatField(allow_null=True)))


def model_file(model: PseudoCtModel) -> bytes:
    """It holds the pooled figures, and nothing of single patients."""
    arrays = learning.arrays_of(model)
    rows = {name: {key: row[key] for key in row.keys() - {"bins"}} for name, row in model.metrics["rows"].items()}
    record = {
        "format": FORMAT_VERSION,
        "method": model.method,
        "simulated": model.simulated,
        "seed": model.seed,
        "rows": rows,
    }
    return safetensors.numpy.save(
        arrays | {RECORD: np.frombuffer(json.dumps(record, sort_keys=True).encode(), np.uint8)}
    )


@transaction.atomic
def start_import(
    user: User, files: Sequence[Any], paths: Sequence[str] = (), *, team: Team | None = None, name: str = ""
) -> PseudoCtModel:
    team = owning_team(user, team, learning.TRAINERS)
    upload = Upload(team=team, created_by=user)
    uploads.store(upload, files, paths)
    model = PseudoCtModel(team=team, created_by=user, name=name or "Imported model", upload=upload, imported=True)
    learning.start_training(model, "imaging.import_model")
    return model


def read_model(model: PseudoCtModel) -> str:
    # Imported here so that the web process does not load torch.
    from apps.imaging.science.pipeline import check_arrays

    content = contents.read(contents.only_file(cast(Upload, model.upload)))
    try:
        arrays = safetensors.numpy.load(content)
        given = RecordSerializer(data=json.loads(arrays.pop(RECORD).tobytes()))
    except (safetensors.SafetensorError, KeyError, ValueError, RecursionError) as error:
        raise InputError("This is not a model file of radweb, or it is damaged.") from error
    if not given.is_valid():
        raise InputError(f"This version of radweb cannot use the model file: see its {', '.join(given.errors)}.")
    record = given.validated_data
    model.method, model.simulated, model.seed = record["method"], record["simulated"], record["seed"]
    model.uses_t2 = check_arrays(Method(model.method), arrays)
    with transaction.atomic():
        model.save(update_fields=["method", "simulated", "seed", "uses_t2"])
        learning.complete(model, arrays, {"rows": record["rows"]})
    return "Imported as a candidate. Validate it on your own patients before approving it."
