"""Teams, users and signed-in clients."""

from itertools import count

import pytest


@pytest.fixture
def team(db):
    from apps.accounts.models import Team

    return Team.objects.create(name="Field team")


@pytest.fixture
def other_team(db):
    from apps.accounts.models import Team

    return Team.objects.create(name="Other team")


@pytest.fixture
def client_for(db):
    """Makes a client, signed in for pages and API, whose `.user` holds the roles (all, if none is named)."""
    from rest_framework.test import APIClient

    from apps.accounts.models import Membership, Role, User

    numbers = count(1)

    def make(team, *roles):
        client = APIClient()
        client.user = User.objects.create_user(f"user{next(numbers)}")
        Membership.objects.bulk_create(Membership(user=client.user, team=team, role=role) for role in roles or Role)
        client.force_login(client.user, "django.contrib.auth.backends.ModelBackend")
        return client

    return make


@pytest.fixture
def member(client_for, team):
    return client_for(team)
