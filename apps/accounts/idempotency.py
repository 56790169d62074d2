"""A POST that is repeated with its `Idempotency-Key` gets the first answer again, and changes nothing."""

import base64
import json
import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, cast

from cryptography.fernet import Fernet
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpResponseBase, QueryDict
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder
from rest_framework.views import APIView

from apps.accounts.models import Receipt, User
from apps.core.errors import InputError
from apps.core.schema import IDEMPOTENCY_KEY, IDEMPOTENCY_KEY_PATTERN

KEPT_FOR = timedelta(hours=24)
SECRET_FIELDS = ("token", "secret", "password")


class KeyReused(APIException):
    status_code = 422
    default_code = "idempotency_key_reused"
    default_detail = f"This {IDEMPOTENCY_KEY} was used for a different request. Give each new request a new key."


class IdempotentView(APIView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        key, post = request.headers.get(IDEMPOTENCY_KEY), getattr(self, "post", None)
        if request.method == "POST" and key and post:
            self.post = partial(_answer_once, key, post)


def _answer_once(key: str, post: Callable[..., HttpResponseBase], request: Request, **route: Any) -> HttpResponseBase:
    if not re.fullmatch(IDEMPOTENCY_KEY_PATTERN, key):
        raise InputError(f"An {IDEMPOTENCY_KEY} has at most 255 printable ASCII characters. A UUID suits.")
    fingerprint = _digest("request", key + _description(request)).hex()
    # An answer may name a patient who is later erased. Sealed with the key, which is not stored, it shows nothing.
    seal = Fernet(base64.urlsafe_b64encode(_digest("answer", key)))
    Receipt.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    with transaction.atomic():
        # A simultaneous repeat waits at the unique index until the first request commits or rolls back.
        receipt, is_first = Receipt.objects.get_or_create(
            user=cast(User, request.user), key_digest=_digest("key", key).hex(), defaults={"fingerprint": fingerprint}
        )
        if receipt.fingerprint != fingerprint:
            raise KeyReused
        if not is_first:
            status, data = json.loads(seal.decrypt(receipt.sealed_answer))
            return Response(data, status, headers={"Idempotent-Replayed": "true"})
        response = post(request, **route)
        if isinstance(response, Response) and response.status_code < 300:
            answer = json.dumps([response.status_code, _without_secrets(response.data)], cls=JSONEncoder)
            receipt.sealed_answer = seal.encrypt(answer.encode()).decode()
            receipt.save(update_fields=["sealed_answer"])
        else:
            receipt.delete()
        return response


def _digest(purpose: str, text: str) -> bytes:
    return salted_hmac(f"idempotency.{purpose}", text, algorithm="sha256").digest()


def _description(request: Request) -> str:
    """Of the parsed body, because a client draws a new multipart boundary for each try."""
    data: Any = request.data
    body = dict(data.lists()) if isinstance(data, QueryDict) else data
    return json.dumps([request.get_full_path(), body], sort_keys=True, default=_file_description)


def _file_description(file: UploadedFile) -> list[str | None]:
    """The upload handler has hashed each file as it arrived."""
    return [file.name, cast(Any, file).sha256]


def _without_secrets(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {name: None if name in SECRET_FIELDS else value for name, value in data.items()}
