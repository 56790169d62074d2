"""A small client of the public API."""

import time
from ssl import SSLContext
from typing import Any

import httpx


class ApiError(Exception):
    pass


class Client:
    def __init__(self, url: str, token: str, verify: SSLContext | bool = True) -> None:
        self.url = url.rstrip("/")
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=f"{self.url}/api/v1/", headers=headers, timeout=600, trust_env=False, verify=verify
        )

    def request(self, method: str, route: str, **content: Any) -> httpx.Response:
        response = self.http.request(method, route, **content)
        if response.is_error:
            raise ApiError(f"{method} {route} answered {response.status_code}: {response.text}")
        return response

    def get(self, route: str, **filters: Any) -> Any:
        return self.request("GET", route, params=filters).json()

    def post(self, route: str, **fields: Any) -> Any:
        return self.request("POST", route, json=fields).json()

    def find_or_create(self, route: str, key: dict[str, Any], **fields: Any) -> Any:
        found = self.get(route, **key)["results"]
        return found[0] if found else self.post(route, **key, **fields)

    def upload(self, route: str, files: dict[str, Any], **fields: Any) -> Any:
        return self.request("POST", route, data=fields, files=[("files", file) for file in files.items()]).json()

    def finish(self, accepted: dict[str, Any], seconds_between_polls: float = 0.2) -> int:
        """Waits for the job that an answer names, and returns the answer's id."""
        while (job := self.get(f"jobs/{accepted['job']}/"))["state"] in ("queued", "running"):
            time.sleep(seconds_between_polls)
        if job["state"] != "succeeded":
            raise ApiError(f"{job['title']} {job['state']}: {job['error']}")
        return accepted["id"]
