"""The API, as tests in this process call it."""

import csv
import io

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.jobs.running import finish


def as_files(files):
    return [SimpleUploadedFile(name, content) for name, content in files.items()]


class Driver:
    def __init__(self, client):
        self.client = client

    def post(self, route, files=None, **fields):
        if files is None:
            return self.client.post(f"/api/v1/{route}", fields, format="json")
        return self.client.post(f"/api/v1/{route}", {"files": as_files(files), **fields})

    def create(self, route, **fields):
        response = self.post(f"{route}/", **fields)
        assert response.status_code == 201, response.content
        return response.json()["id"]

    def run(self, route, files=None, state="succeeded", **fields):
        """Posts, and runs the job that follows."""
        return finish(self.client, self.post(route, files, **fields), state)

    def get(self, route, **filters):
        response = self.client.get(f"/api/v1/{route}", filters)
        assert response.status_code == 200, response.content
        return response.json()

    def patch(self, route, **fields):
        return self.client.patch(f"/api/v1/{route}", fields, format="json")

    def download(self, route):
        response = self.client.get(f"/api/v1/{route}")
        assert response.status_code == 200, response.content
        return response.getvalue()

    def rows(self, route):
        return list(csv.DictReader(io.StringIO(self.download(route).decode())))
