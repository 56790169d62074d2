import os
import warnings
from typing import Any

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "radweb.settings")
os.environ["RADWEB_PROCESS"] = "web"
# Static files are small enough for Django to read whole, which it warns of once per file.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

import radweb.celery  # noqa: E402, F401

django_application = get_asgi_application()

from apps.respiration.sockets import forecast_socket  # noqa: E402
from apps.uploads.receiving import refusal_by_headers  # noqa: E402

SOCKETS = {"/ws/v1/forecast/": forecast_socket}


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "http" and (refusal := refusal_by_headers(scope)):
        await django_application.send_response(refusal, send)
    elif scope["type"] == "http":
        await django_application(scope, receive, send)
    elif socket := SOCKETS.get(scope["path"]):
        await socket(scope, receive, send)
    else:
        await send({"type": "websocket.close"})
