from django.urls import path

from apps.core.routing import routes
from apps.respiration.api.forecasts import ComparisonViewSet, ForecastViewSet
from apps.respiration.api.models import ForecastModelViewSet
from apps.respiration.api.sessions import SessionViewSet
from apps.respiration.views import forecasts, sessions

api = routes(
    {
        "respiratory-sessions": SessionViewSet,
        "forecast-models": ForecastModelViewSet,
        "forecasts": ForecastViewSet,
        "forecast-comparisons": ComparisonViewSet,
    }
)
pages = [
    path("breathing/", sessions.sessions, name="sessions"),
    path("breathing/respiratory-sessions/<int:pk>/", sessions.session, name="session"),
    path("breathing/respiratory-sessions/<int:pk>/replay/", sessions.replay, name="replay"),
    path("breathing/forecasts/<int:pk>/", forecasts.forecast, name="forecast"),
    path("breathing/forecast-comparisons/<int:pk>/", forecasts.comparison, name="comparison"),
    path("breathing/forecast-models/<int:pk>/", forecasts.model, name="forecastmodel"),
]
