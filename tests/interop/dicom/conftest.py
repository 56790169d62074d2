import pytest


@pytest.fixture(autouse=True)
def no_wait_for_silence(settings):
    settings.DICOM_QUIET_SECONDS = 0


@pytest.fixture
def api(member):
    from tests.driver import Driver

    return Driver(member)


@pytest.fixture
def web_client_of(db):
    """Makes a client that holds only a bearer token."""
    from rest_framework.test import APIClient

    from apps.accounts.services.tokens import create_token

    return lambda user: APIClient(headers={"Authorization": f"Bearer {create_token(user, 'PACS')[1]}"})


@pytest.fixture
def web_client(web_client_of, member):
    return web_client_of(member.user)


@pytest.fixture
def receiver_port(transactional_db, api):
    """A receiver in this process, which admits SCANNER from loopback."""
    from apps.interop.dicom.receiver import listen

    api.create("dicom-callers", name="Scanner", ae_title="SCANNER", address="127.0.0.1")
    server = listen("127.0.0.1", 0)
    yield server.server_address[1]
    server.ae.shutdown()
