import os
from datetime import timedelta
from importlib.resources import files
from typing import Any

from radweb import environment, home

SECRET_KEY = home.secret_key()
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.allowed_hosts()]
if environment.switch("RADWEB_HTTPS"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = environment.number("RADWEB_HSTS_SECONDS", 365 * 24 * 3600)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
TIME_ZONE = environment.time_zone()
USE_I18N = False
FORMAT_MODULE_PATH = "radweb.formats"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "rest_framework",
    "apps.core",
    "apps.accounts",
    "apps.jobs",
    "apps.uploads",
    "apps.learning",
    "apps.patients",
    "apps.triage",
    "apps.respiration",
    "apps.imaging",
    "apps.interop.webhooks",
    "apps.interop.dicom",
    "radweb",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "apps.uploads.receiving.discarding_own_parts",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "apps.accounts.idling.IdleMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "apps.core.middleware.PageMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "radweb.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

_connection = environment.database_connection()
DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _connection.pop("dbname"),
        "USER": _connection.pop("user", ""),
        "PASSWORD": _connection.pop("password", ""),
        "HOST": _connection.pop("host", ""),
        "PORT": _connection.pop("port", ""),
        "OPTIONS": _connection,
        "CONN_HEALTH_CHECKS": True,
    }
}
# Each request runs on a thread of its own, so the web process pools. Workers fork, and hold locks on their connection.
if os.getenv("RADWEB_PROCESS") == "web":
    DATABASES["default"]["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 30}

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign-in"
IDLE_MINUTES = environment.number("RADWEB_IDLE_MINUTES", 60)
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_VERBOSE = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [files("frontend") / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["apps.core.templatetags.layout"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [str(files("frontend") / "static"), ("plotly", str(files("plotly") / "package_data"))]
WHITENOISE_USE_FINDERS = True

FILE_UPLOAD_HANDLERS = ["apps.uploads.receiving.ReceivingHandler"]
DATA_UPLOAD_MAX_NUMBER_FILES = 50_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = DATA_UPLOAD_MAX_NUMBER_FILES + 1_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20
DATABASE_DISK = home.cluster_folder() if home.database_is_embedded() else None
UPLOAD_MAX_BYTES = 20 * 2**30

REQUESTS_PER_MINUTE = environment.number("RADWEB_REQUESTS_PER_MINUTE", 6000)
# All that a measuring station calls in an emergency.
UNTHROTTLED_PATHS = tuple(
    f"/api/v1/{route}/"
    for route in ("casualties", "incidents", "instruments", "jobs", "me", "parts", "scans", "uploads")
)

DICOM_AE_TITLE = os.getenv("RADWEB_DICOM_AE_TITLE") or "RADWEB"
DICOM_HOST = os.getenv("RADWEB_DICOM_HOST", "")
DICOM_PORT = environment.number("RADWEB_DICOM_PORT", 0, most=65535)
DICOM_QUIET_SECONDS = environment.number("RADWEB_DICOM_QUIET_SECONDS", 30.0)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "apps.core.api_defaults.LenientNegotiation",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_PAGINATION_CLASS": "apps.core.api_defaults.Pagination",
    "DEFAULT_SCHEMA_CLASS": "apps.core.schema.Schema",
    "DEFAULT_THROTTLE_CLASSES": ["apps.accounts.throttling.UserThrottle"],
    "EXCEPTION_HANDLER": "apps.core.api.handle_error",
    "UNICODE_JSON": False,  # An error may echo a lone surrogate, which UTF-8 cannot hold.
}
SPECTACULAR_SETTINGS = {
    "TITLE": "radweb",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "ENUM_NAME_OVERRIDES": {
        "JobState": "apps.jobs.models.JobState",
        "ModelState": "apps.learning.models.ModelState",
        "Decision": "apps.triage.models.DECISIONS",
        "Label": "apps.triage.models.LABELS",
        "ForecastMethod": "apps.respiration.models.METHODS",
        "PseudoCtMethod": "apps.imaging.models.METHODS",
        "TriageMethod": "apps.triage.models.METHODS",
    },
}

LOGGING_CONFIG = "radweb.logs.configure"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"discreet": {"()": "radweb.logs.DiscreetFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "uvicorn": {"level": "WARNING", "propagate": True},
        "django": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
    },
}
