from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from apps.accounts.models import Team
from apps.accounts.scoping import user_of, visible, visible_or_404
from apps.accounts.services.teams import ADMINISTRATORS
from apps.core.errors import InputError
from apps.core.paging import page_of
from apps.interop.webhooks import services
from apps.interop.webhooks.api import WebhookSerializer
from apps.interop.webhooks.models import DeliveryState, Webhook


@require_http_methods(["GET", "HEAD", "POST"])
def webhook_list(request: HttpRequest, pk: int) -> HttpResponse:
    """POST creates a webhook, and answers with the only page that shows its secret."""
    user, team, refusal = user_of(request), visible_or_404(request, Team, pk), ""
    user.require(ADMINISTRATORS, team.pk)
    if request.method == "POST":
        ticked = {name: name in request.POST for name in ("jobs", "decisions", "drills")}
        form = WebhookSerializer(data=request.POST.dict() | ticked, context={"request": request})
        try:
            if not form.is_valid():
                raise InputError(" ".join(message for messages in form.errors.values() for message in messages))
            webhook = services.create_webhook(user, **form.validated_data | {"team": team})
            return render(request, "webhooks/created.html", {"webhook": webhook, "secret": webhook.secret})
        except InputError as error:
            refusal = str(error)
    counts = {state: Count("deliveries", filter=Q(deliveries__state=state)) for state in DeliveryState.values}
    webhooks = visible(request, Webhook).filter(team=team).annotate(**counts).order_by("pk")
    chosen = request.POST or {"jobs": True, "decisions": True}
    context = {"team": team, "webhooks": webhooks, "chosen": chosen, "refusal": refusal}
    return render(request, "webhooks/list.html", context)


@require_safe
def webhook_detail(request: HttpRequest, pk: int) -> HttpResponse:
    webhook = visible_or_404(request, Webhook, pk)
    page = page_of(request, webhook.deliveries.defer("data").order_by("-pk"))
    return render(request, "webhooks/log.html", {"webhook": webhook, "page": page})
