"""Signing in, with a password or through the OpenID Connect provider."""

import logging
from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_safe

from apps.accounts import audit
from apps.accounts.forms import SignInForm
from apps.accounts.oidc import admission, flow
from apps.accounts.oidc.configuration import Provider, configured_provider

logger = logging.getLogger(__name__)

DESTINATION = "after_single_sign_on"
FAILED = "Single sign-on did not succeed. Try again; the server has logged why."
NOT_ADMITTED = "Your account is deactivated, or none of your groups gives access to radweb. Ask your IT department."


class SignInView(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, single_sign_on=configured_provider() is not None)


@login_not_required
@require_safe
def begin_single_sign_on(request: HttpRequest) -> HttpResponse:
    provider, wanted = _provider_or_404(), request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    request.session[DESTINATION] = wanted if is_ours else reverse("home")
    try:
        return flow.redirect_to_provider(provider, request, reverse("single-sign-on-callback"))
    except flow.ProviderError as error:
        return _failure(request, error)


@login_not_required
@require_safe
def finish_single_sign_on(request: HttpRequest) -> HttpResponse:
    provider = _provider_or_404()
    try:
        claims = flow.verified_claims(provider, request)
    except flow.ProviderError as error:
        return _failure(request, error)
    account = admission.admit(provider, claims)
    if account is None:
        messages.error(request, NOT_ADMITTED)
        return redirect("sign-in")
    destination = request.session.pop(DESTINATION, "home")
    auth.login(request, account, "django.contrib.auth.backends.ModelBackend")
    return redirect(destination)


def _provider_or_404() -> Provider:
    if provider := configured_provider():
        return provider
    raise Http404


def _failure(request: HttpRequest, error: flow.ProviderError) -> HttpResponse:
    logger.warning("Single sign-on failed: %s", error, exc_info=error)
    audit.record_for_account(None, "user.sign_in_failed", None, through="single sign-on")
    messages.error(request, FAILED)
    return redirect("sign-in")
