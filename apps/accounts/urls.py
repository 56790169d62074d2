from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from apps.accounts.api import MeView, TeamViewSet, TokenViewSet
from apps.accounts.views import account, invitations, sign_in, teams, trail
from apps.core.routing import routes

api = [path("me/", MeView.as_view(), name="api-me"), *routes({"teams": TeamViewSet, "tokens": TokenViewSet})]

pages = [
    path("sign-in/", sign_in.SignInView.as_view(), name="sign-in"),
    path("sign-in/oidc/", sign_in.begin_single_sign_on, name="single-sign-on"),
    path("sign-in/oidc/callback/", sign_in.finish_single_sign_on, name="single-sign-on-callback"),
    path("sign-out/", login_not_required(LogoutView.as_view()), name="sign-out"),
    path("account/", account.account, name="account"),
    path("account/password/", account.change_password, name="change-password"),
    path("account/tokens/", account.create_token, name="create-token"),
    path("account/join/", invitations.join, name="join"),
    path("teams/", teams.team_list, name="teams"),
    path("teams/audit/", trail.audit_trail, name="audit"),
    path("teams/<int:pk>/", teams.team_detail, name="team"),
    path("teams/<int:pk>/members/<int:member_id>/", teams.member_detail, name="member"),
    path("teams/<int:pk>/members/<int:member_id>/password/", teams.reset_password, name="reset-password"),
]
