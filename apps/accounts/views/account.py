"""A user's own pages."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from apps.accounts.forms import NewPasswordForm, TokenForm
from apps.accounts.models import Token
from apps.accounts.scoping import user_of
from apps.accounts.services import access, tokens


@require_safe
def account(request: HttpRequest) -> HttpResponse:
    return _account_page(request)


@require_POST
def change_password(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = NewPasswordForm(user, request.POST)
    if not form.is_valid():
        return _account_page(request, password_form=form)
    access.change_password(user, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, user)
    messages.success(request, "Your password is changed, and you are signed out everywhere else.")
    return redirect("account")


@require_POST
def create_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    if not form.is_valid():
        return _account_page(request, token_form=form)
    token, secret = tokens.create_token(user_of(request), **form.cleaned_data)
    return render(request, "accounts/new_token.html", {"token": token, "secret": secret})


def _account_page(
    request: HttpRequest, password_form: NewPasswordForm | None = None, token_form: TokenForm | None = None
) -> HttpResponse:
    user = user_of(request)
    context = {
        "memberships": user.memberships.select_related("team").order_by("team__name", "role"),
        "tokens": Token.objects.visible_to(user).live().order_by("-pk"),
        "password_form": password_form or NewPasswordForm(user),
        "token_form": token_form or TokenForm(),
    }
    return render(request, "accounts/account.html", context)
