import os
import warnings
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "radweb.settings")
os.environ["RADWEB_PROCESS"] = "web"
# Static files are small enough for Django to read whole, which it warns of once per file.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

import radweb.celery  # noqa: E402, F401

django.setup(set_prefix=False)

from apps.respiration.sockets import forecast_socket  # noqa: E402
from apps.uploads.long_requests import Handler  # noqa: E402

django_application = Handler()
SOCKETS = {"/ws/v1/forecast/": forecast_socket}


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "http":
        await django_application(scope, receive, send)
    elif socket := SOCKETS.get(scope["path"]):
        await socket(scope, receive, send)
    else:
        await send({"type": "websocket.close"})
