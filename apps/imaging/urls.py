from django.urls import path

from apps.core.routing import routes
from apps.imaging.api.models import PseudoCtModelViewSet
from apps.imaging.api.pseudo_cts import DensityCurveViewSet, PseudoCtViewSet
from apps.imaging.api.series import ImageUploadViewSet, SeriesViewSet
from apps.imaging.views import images, models

api = routes(
    {
        "image-uploads": ImageUploadViewSet,
        "image-series": SeriesViewSet,
        "pseudo-ct-models": PseudoCtModelViewSet,
        "pseudo-cts": PseudoCtViewSet,
        "density-curves": DensityCurveViewSet,
    }
)
pages = [
    path("imaging/", images.images, name="images"),
    path("imaging/image-series/<int:pk>/", images.series, name="series"),
    path("imaging/pseudo-cts/<int:pk>/", images.pseudo_ct, name="pseudo-ct"),
    path("imaging/pseudo-ct-models/", models.models, name="pseudo-ct-models"),
    path("imaging/pseudo-ct-models/<int:pk>/", models.model, name="pseudoctmodel"),
]
