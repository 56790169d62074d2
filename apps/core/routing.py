from typing import Any

from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ViewSetMixin


class Router(SimpleRouter):
    """Ids are integers, and a route that names a file, such as `report.csv`, has no closing slash."""

    def get_routes(self, viewset: Any) -> list[Any]:
        return [
            route._replace(url=route.url.removesuffix("{trailing_slash}")) if "." in route.url else route
            for route in super().get_routes(viewset)
        ]


def routes(viewsets: dict[str, type[ViewSetMixin]]) -> list[Any]:
    router = Router(use_regex_path=False)
    for prefix, viewset in viewsets.items():
        router.register(prefix, viewset, basename=f"api-{prefix}")
    return router.urls
