import io
import re

import pytest
from django.core.management import CommandError, call_command

from apps.accounts.authentication import use_token
from apps.accounts.models import Role, User

pytestmark = pytest.mark.django_db


def run(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


def grants(username):
    return set(User.objects.get(username=username).memberships.values_list("team__name", "role"))


def test_adduser_prints_a_password_once_and_adds_up_roles():
    first = run("adduser", "user-a", "--team", "A", "--role", "operator", "--role", "clinician")
    second = run("adduser", "user-a", "--team", "A", "--role", "physicist")

    assert User.objects.get().check_password(re.search(r"Password for user-a: (\S+)", first)[1])
    assert "Password" not in second
    assert grants("user-a") == {("A", "operator"), ("A", "clinician"), ("A", "physicist")}


@pytest.mark.parametrize(
    ("name", "team", "role"),
    [("two words", "A", "operator"), ("a", " ", "operator"), ("a", "A" * 101, "operator"), ("a", "A", "owner")],
)
def test_adduser_refuses_bad_input_and_creates_nothing(name, team, role):
    with pytest.raises(CommandError):
        run("adduser", name, "--team", team, "--role", role)
    assert not User.objects.exists()


def test_createadmin_acts_once_even_after_adduser():
    run("adduser", "user-a", "--team", "A", "--role", "administrator")

    password = re.fullmatch(r"Password for admin: (\S+)\n", run("createadmin"))[1]

    assert run("createadmin") == ""
    assert User.objects.get(username="admin").check_password(password)
    assert grants("admin") == {("First team", role) for role in Role}


def test_token_prints_only_the_token(member):
    assert use_token(run("token", member.user.username).removesuffix("\n")).user == member.user


def test_token_names_an_unknown_user():
    with pytest.raises(CommandError, match="no user named nobody"):
        run("token", "nobody")
