import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.accounts import audit
from apps.accounts.authentication import use_token
from apps.accounts.models import AuditEntry, Role, Team, User
from apps.accounts.services import enrolment, teams, tokens
from apps.core.errors import Conflict

ACCOUNT_ACTIONS = ["unlock", "deactivate", "activate", "revoke-tokens"]


def page_of(team, account):
    return f"/teams/{team.pk}/members/{account.pk}/"


def route_of(team, account):
    return f"/api/v1{page_of(team, account)}"


def add(client, team, account):
    return client.post(f"/api/v1/teams/{team.pk}/members/", {"username": account.username, "roles": ["operator"]})


def test_the_creator_administers_a_new_team(member):
    answer = member.post("/api/v1/teams/", {"name": "New team"})
    assert (answer.status_code, answer.json()["roles"]) == (201, ["administrator"])


def test_a_team_is_not_entered_by_repeating_its_name(member, other_team):
    assert "name" in member.post("/api/v1/teams/", {"name": f" {other_team.name}"}).json()["fields"]
    assert not other_team.memberships.exists()


def test_a_new_user_gets_a_password_and_a_name_of_their_own(member, team):
    created = member.post(f"/teams/{team.pk}/", {"username": "user-a", "roles": ["operator", "clinician"]})
    repeated = member.post(f"/teams/{team.pk}/", {"username": "User-A", "roles": ["operator"]})

    account = User.objects.get(username__iexact="user-a")
    assert account.check_password(created.context["secret"])
    assert enrolment.roles_in(team, account) == {"operator", "clinician"}
    assert "This user name is taken" in repeated.text


def test_roles_are_replaced_and_a_removed_member_loses_the_team(member, client_for, team):
    operator = client_for(team, Role.OPERATOR)

    member.put(route_of(team, operator.user), {"roles": ["clinician"]})
    assert operator.get("/api/v1/teams/").json()["results"][0]["roles"] == ["clinician"]
    member.delete(route_of(team, operator.user))
    assert operator.get("/api/v1/teams/").json()["results"] == []

    changes = AuditEntry.objects.filter(action__startswith="member", user=member.user, team=team).order_by("pk")
    assert [entry.action for entry in changes] == ["member.roles_changed", "member.removed"]


def test_the_last_active_administrator_stays(member, client_for, team):
    second, own = client_for(team), route_of(team, member.user)
    member.post(f"{route_of(team, second.user)}deactivate/")
    assert second.get("/account/").status_code == 302

    answers = [member.delete(own), member.put(own, {"roles": ["operator"]}), member.post(f"{own}deactivate/")]
    assert [answer.status_code for answer in answers] == [409, 409, 409]

    member.post(f"{route_of(team, second.user)}activate/")
    assert member.delete(own).status_code == 204


def test_other_roles_administer_nothing(member, client_for, team):
    client = client_for(team, Role.PHYSICIST, Role.CLINICIAN, Role.OPERATOR)
    answers = [
        *map(client.get, ["/teams/", "/teams/audit/", f"/teams/{team.pk}/", f"/api/v1/teams/{team.pk}/members/"]),
        client.post("/api/v1/teams/", {"name": "New team"}),
        client.post(f"/teams/{team.pk}/", {"username": "user-a", "roles": ["operator"]}),
        client.put(route_of(team, client.user), {"roles": ["administrator"]}),
        client.post(f"{page_of(team, member.user)}password/"),
        add(client, team, member.user),
        *(client.post(f"{route_of(team, member.user)}{action}/") for action in ACCOUNT_ACTIONS),
    ]
    assert {answer.status_code for answer in answers} == {403}


def test_an_administrator_resets_a_password_and_revokes_tokens(member, client_for, team):
    operator = client_for(team, Role.OPERATOR)
    _, secret = tokens.create_token(operator.user, "Laptop")

    password = member.post(f"{page_of(team, operator.user)}password/").context["secret"]
    member.post(f"{route_of(team, operator.user)}revoke-tokens/")

    assert User.objects.get(pk=operator.user.pk).check_password(password)
    assert operator.get("/account/").status_code == 302
    assert use_token(secret) is None


def test_ones_own_password_is_not_reset_without_the_old_one(member, team):
    assert member.post(f"{page_of(team, member.user)}password/").status_code == 409


def test_adding_another_teams_user_gives_no_hold_on_the_account(member, client_for, team, other_team):
    guest = client_for(other_team).user
    tokens.create_token(guest, "Private token")
    # Belonging to that team is not enough either.
    other_team.memberships.create(user=member.user, role=Role.OPERATOR)
    assert add(member, team, guest).json()["roles"] == ["operator"]

    answers = [member.post(f"{route_of(team, guest)}{action}/") for action in ACCOUNT_ACTIONS]
    answers.append(member.post(f"{page_of(team, guest)}password/"))
    assert {answer.status_code for answer in answers} == {403}
    shown = "".join(member.get(page).text for page in [page_of(team, guest), f"/teams/{team.pk}/", "/teams/audit/"])
    assert [text for text in (other_team.name, "Private token", "token.created") if text in shown] == []


def test_an_issued_password_does_not_follow_its_account_into_another_team(member, client_for, team, other_team):
    account, _ = teams.add_new_user(member.user, team, "user-a", [Role.ADMINISTRATOR])
    other_administrator = client_for(other_team)

    assert add(other_administrator, other_team, account).status_code == 409
    with pytest.raises(Conflict, match="Change your password"):
        teams.create_team(account, "New team")


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("action=thing.changed", 60),
        ("action=thing.changed&user=nobody", 0),
        ("action=thing.changed&since=2000-01-01", 60),
        ("until=2000-01-01", 0),
        ("team=99999999999999999999999&since=never", 0),
    ],
)
def test_the_trail_is_filtered_and_holds_only_administered_teams(member, team, other_team, query, count):
    other_team.memberships.create(user=member.user, role=Role.CLINICIAN)
    for owner in [team] * 60 + [other_team]:
        audit.record(member.user, "thing.changed", owner, owner.pk)

    page = member.get(f"/teams/audit/?{query}").context["page"]

    assert (page.paginator.count, len(page)) == (count, min(count, 50))


@pytest.mark.parametrize("path", ["/account/", "/teams/", "/teams/audit/", "/teams/{}/", "/api/v1/teams/{}/members/"])
def test_queries_do_not_grow_with_rows(member, client_for, team, path):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert member.get(path.format(team.pk)).status_code == 200
        return len(captured)

    before = queries()
    for number in range(3):
        client_for(team)
        Team.objects.create(name=f"Team {number}").memberships.create(user=member.user, role=Role.ADMINISTRATOR)
    assert queries() == before
