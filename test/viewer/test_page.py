"""The origin check. It is a hook into the way viser calls websockets, so these fail if either library changes that."""

import pytest
import viser
import websockets.asyncio.server
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pcn_ros.viewer.page import Page

ORIGINAL_SERVE = websockets.asyncio.server.serve


@pytest.fixture(scope="module")
def page_url():
    page = Page(port=0)
    yield page.url
    page.close()


def open_socket(url, origin):
    """The origin is only a header: the connection always goes to the page's own server."""
    return connect(url.replace("http", "ws"), origin=origin, subprotocols=[f"viser-v{viser.__version__}"], proxy=None)


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "http://localhost.elsewhere.example", None])
def test_a_socket_from_another_web_site_is_refused(page_url, origin):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(page_url, origin)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_socket_from_the_page_itself_is_served(page_url, host):
    with open_socket(page_url, origin=page_url.replace("127.0.0.1", host)) as socket:
        assert socket.recv(timeout=30)


def test_other_servers_in_the_process_are_not_affected(page_url):
    assert websockets.asyncio.server.serve is ORIGINAL_SERVE
