from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.accounts.models import Role, Team, Token, User
from apps.accounts.scoping import user_of
from apps.accounts.services.tokens import DEFAULT_DAYS, MOST_DAYS


def roles_field() -> serializers.ListField:
    refusal: dict[str, Any] = {"empty": "Choose at least one role."}
    return serializers.ListField(child=serializers.ChoiceField(Role.choices), allow_empty=False, error_messages=refusal)


class TeamSerializer(serializers.ModelSerializer[Team]):
    name = serializers.CharField(max_length=100)
    roles = serializers.SerializerMethodField(help_text="Your roles in this team.")

    class Meta:
        model = Team
        fields = ("id", "name", "roles")

    @extend_schema_field(roles_field())
    def get_roles(self, team: Team) -> list[str]:
        return sorted(role for team_id, role in user_of(self.context["request"]).grants if team_id == team.pk)


class MeSerializer(serializers.ModelSerializer[User]):
    teams = serializers.SerializerMethodField()

    class Meta:
        model = User
        fields = ("id", "username", "teams")

    @extend_schema_field(TeamSerializer(many=True))
    def get_teams(self, user: User) -> Any:
        return TeamSerializer(Team.objects.visible_to(user), many=True, context=self.context).data


class MemberSerializer(serializers.ModelSerializer[User]):
    roles = serializers.SerializerMethodField()

    class Meta:
        model = User
        fields = ("id", "username", "is_active", "roles")

    @extend_schema_field(roles_field())
    def get_roles(self, member: Any) -> list[str]:
        return [membership.role for membership in member.held]


class RolesSerializer(serializers.Serializer):
    roles = roles_field()


class ExistingUserSerializer(RolesSerializer):
    username = serializers.CharField(max_length=150)


class TokenSerializer(serializers.ModelSerializer[Token]):
    days = serializers.IntegerField(
        min_value=1, max_value=MOST_DAYS, default=DEFAULT_DAYS, write_only=True, help_text="How long it lasts."
    )

    class Meta:
        model = Token
        fields = ("id", "name", "days", "read_only", "created_at", "expires_at", "last_used_at")
        read_only_fields = ("expires_at", "last_used_at")


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(allow_null=True, help_text="The secret. It is not stored, so a replay has null.")

    class Meta(TokenSerializer.Meta):
        fields: Any = (*TokenSerializer.Meta.fields, "token")
