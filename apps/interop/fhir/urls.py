from django.urls import URLPattern, include, path, re_path

from apps.interop.fhir import views
from apps.interop.fhir.catalogue import PATIENT, RESOURCE_TYPES, ResourceType


def _routes_of(kind: ResourceType) -> list[URLPattern]:
    collection = views.PatientsView if kind is PATIENT else views.SearchView
    return [
        path(kind.name, collection.as_view(kind=kind)),
        path(f"{kind.name}/_search", views.PostedSearchView.as_view(kind=kind)),
        path(f"{kind.name}/<int:pk>", views.ReadView.as_view(kind=kind)),
    ]


_routes = [
    path("metadata", views.MetadataView.as_view()),
    *(route for kind in RESOURCE_TYPES for route in _routes_of(kind)),
    re_path("", views.UnknownView.as_view()),
]

api: list[URLPattern] = []
pages = [path("fhir/", include(_routes))]
