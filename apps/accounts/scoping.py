"""How pages and the API reach rows: always through `visible_to`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from django.db.models import Model, QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers, viewsets
from rest_framework.request import Request

from apps.accounts import audit
from apps.accounts.idempotency import IdempotentView
from apps.accounts.models import Role, Row, Team, User
from apps.core.errors import InputError
from apps.core.exports import CSV_TYPE, csv_chunks, download


def user_of(request: HttpRequest | Request) -> User:
    """Middleware and the API's default permission have turned away everyone who is not signed in."""
    return cast(User, request.user)


def visible(request: HttpRequest | Request, model: type[Row]) -> QuerySet[Row]:
    return cast(Any, model).objects.visible_to(request.user)


def visible_or_404(request: HttpRequest, model: type[Row], pk: int) -> Row:
    return get_object_or_404(visible(request, model), pk=pk)


def teams_where(user: User, roles: Iterable[Role]) -> QuerySet[Team]:
    return Team.objects.filter(pk__in=user.team_ids(*roles))


def owning_team(user: User, team: Team | None, roles: Iterable[Role]) -> Team:
    """The team that a new row belongs to: the one named, or the only one in which the user may create it."""
    user.require(roles, *([team.pk] if team else user.team_ids()))
    if team:
        return team
    only, *others = teams_where(user, roles)
    if others:
        raise InputError("You are in several teams. Say which one this belongs to.", needs=["team"])
    return only


class VisibleField(serializers.PrimaryKeyRelatedField):
    """A reference that takes only rows which the caller can see."""

    def __init__(self, model: type[Model], **kwargs: Any) -> None:
        super().__init__(queryset=model._default_manager.none(), pk_field=serializers.IntegerField(), **kwargs)
        self.model = model

    def get_queryset(self) -> QuerySet[Any]:
        return visible(self.context["request"], self.model)


class ScopedViewSet(viewsets.GenericViewSet, IdempotentView):
    lookup_value_converter = "int"

    @property
    def user(self) -> User:
        return user_of(self.request)

    def get_queryset(self) -> QuerySet[Any]:
        rows: Any = super().get_queryset()
        return rows.none() if getattr(self, "swagger_fake_view", False) else rows.visible_to(self.user)

    def export_csv(
        self, subject: Model, team_id: int, table: str, rows: Iterable[Sequence[Any]], *, simulated: bool
    ) -> StreamingHttpResponse:
        return self.export(subject, team_id, f"{table}.csv", csv_chunks(rows), CSV_TYPE, simulated=simulated)

    def export(
        self, subject: Model, team_id: int, name: str, chunks: Iterator[bytes], content_type: str, *, simulated: bool
    ) -> StreamingHttpResponse:
        audit.record(self.user, "exported", subject, team_id, file=name)
        filename = f"{'simulated-' if simulated else ''}{subject._meta.model_name}-{subject.pk}-{name}"
        return download(self.request, chunks, filename, content_type)

    def validated(self, serializer: type[serializers.BaseSerializer], *, partial: bool = False) -> dict[str, Any]:
        """In a PATCH a null clears a field; elsewhere it is the same as leaving the field out."""
        data = self.request.data
        if type(data) is dict and not partial:
            data = {name: value for name, value in data.items() if value is not None}
        given = serializer(data=data, context=self.get_serializer_context(), partial=partial)
        given.is_valid(raise_exception=True)
        return dict(given.validated_data)
