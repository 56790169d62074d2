from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from apps.accounts.forms import NewPasswordForm
from apps.accounts.scoping import user_of
from apps.accounts.services import invitations


@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest) -> HttpResponse:
    user, code = user_of(request), request.GET.get("invitation", "")
    invitation = invitations.read(user, code)
    form = NewPasswordForm(user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "accounts/join.html", {"invitation": invitation, "form": form})
    invitations.accept(user, code, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, user)
    messages.success(request, f"You have joined {invitation.team}, and your password is changed.")
    return redirect("account")
