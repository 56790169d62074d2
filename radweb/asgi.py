import os
import warnings

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "radweb.settings")
os.environ["RADWEB_PROCESS"] = "web"
# Static files are small enough for Django to read whole, which it warns of once per file.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

import radweb.celery  # noqa: E402, F401

application = get_asgi_application()
