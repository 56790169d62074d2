from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.models import Team, Token, User
from apps.accounts.scoping import ScopedViewSet, user_of
from apps.accounts.serializers import (
    ExistingUserSerializer,
    MemberSerializer,
    MeSerializer,
    NewTokenSerializer,
    RolesSerializer,
    TeamSerializer,
    TokenSerializer,
)
from apps.accounts.services import access, invitations, teams, tokens
from apps.core.errors import Conflict

MEMBER = "members/<int:member_id>"
without_bodies = extend_schema(request=None, responses={204: None})


class MeView(APIView):
    @extend_schema(responses=MeSerializer)
    def get(self, request: Request) -> Response:
        """You, your teams and your roles in them."""
        return Response(MeSerializer(user_of(request), context={"request": request}).data)


class TokenViewSet(mixins.ListModelMixin, ScopedViewSet):
    """Your own tokens. A token acts with all of your roles, unless it is read-only."""

    queryset = Token.objects.live()
    serializer_class = TokenSerializer
    filterset_fields = ("name",)

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        token, secret = tokens.create_token(self.user, **self.validated(TokenSerializer))
        return Response({**TokenSerializer(token).data, "token": secret}, 201)

    def destroy(self, request: Request, pk: int) -> Response:
        """Revoke a token."""
        tokens.revoke_token(self.user, self.get_object())
        return Response(status=204)


class TeamViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Your teams."""

    queryset = Team.objects.all()
    serializer_class = TeamSerializer
    filterset_fields = ("name",)

    def create(self, request: Request) -> Response:
        """An administrator of any team may create another, and becomes its administrator."""
        team = teams.create_team(self.user, **self.validated(TeamSerializer))
        del self.user.grants
        return Response(self.get_serializer(team).data, 201)

    @extend_schema(responses=MemberSerializer(many=True), filters=False)
    @action(detail=True)
    def members(self, request: Request, pk: int) -> Response:
        """The team's members, for its administrators."""
        page = self.paginate_queryset(teams.members_of(self.user, self.get_object()))
        return self.get_paginated_response(MemberSerializer(page, many=True).data)

    @extend_schema(request=ExistingUserSerializer, responses={201: MemberSerializer})
    @members.mapping.post
    def add_member(self, request: Request, pk: int) -> Response:
        """Add a user who has an account already. If they must be invited instead, the 409 holds the link."""
        team, given = self.get_object(), self.validated(ExistingUserSerializer)
        try:
            account = teams.add_existing_user(self.user, team, **given)
        except teams.InvitationNeeded as needed:
            code = invitations.code_for(self.user, team, needed.account, given["roles"])
            link = request.build_absolute_uri(reverse("join", query={"invitation": code}))
            days = invitations.LIFETIME.days
            raise Conflict(f"{needed} Give this link to them and nobody else; it lasts {days} days: {link}") from needed
        return Response(MemberSerializer(self._member(account.pk)).data, 201)

    @extend_schema(request=RolesSerializer, responses={204: None})
    @action(["PUT"], detail=True, url_path=MEMBER)
    def member(self, request: Request, pk: int, member_id: int) -> Response:
        """Replace a member's roles."""
        teams.set_roles(self.user, self.get_object(), self._member(member_id), **self.validated(RolesSerializer))
        return Response(status=204)

    @without_bodies
    @member.mapping.delete
    def remove_member(self, request: Request, pk: int, member_id: int) -> Response:
        """Take a member out of the team. The account stays."""
        teams.set_roles(self.user, self.get_object(), self._member(member_id), roles=[])
        return Response(status=204)

    @without_bodies
    @action(["POST"], detail=True, url_path=f"{MEMBER}/unlock")
    def unlock(self, request: Request, pk: int, member_id: int) -> Response:
        """End a lockout."""
        access.unlock(self.user, self._member(member_id))
        return Response(status=204)

    @without_bodies
    @action(["POST"], detail=True, url_path=f"{MEMBER}/deactivate")
    def deactivate(self, request: Request, pk: int, member_id: int) -> Response:
        """Refuse the account's password, sign-ins and tokens."""
        access.set_active(self.user, self._member(member_id), active=False)
        return Response(status=204)

    @without_bodies
    @action(["POST"], detail=True, url_path=f"{MEMBER}/activate")
    def activate(self, request: Request, pk: int, member_id: int) -> Response:
        """Undo a deactivation."""
        access.set_active(self.user, self._member(member_id), active=True)
        return Response(status=204)

    @without_bodies
    @action(["POST"], detail=True, url_path=f"{MEMBER}/revoke-tokens")
    def revoke_tokens(self, request: Request, pk: int, member_id: int) -> Response:
        """Revoke all of the account's tokens."""
        access.revoke_tokens(self.user, self._member(member_id))
        return Response(status=204)

    def _member(self, member_id: int) -> User:
        return get_object_or_404(teams.members_of(self.user, self.get_object()), pk=member_id)
