"""A server on the loopback address, with a thread for each request."""

import errno
import html
import re
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from facerec.errors import FacerecError, cause
from facerec.web.app import create_app
from facerec.workflows.explore import Explorers

HOST = "127.0.0.1"


class _Handler(WSGIRequestHandler):
    def log(self, *_: object, **__: object) -> None:
        """A log would keep the token, and the names of the user's photos."""


def open_server(models: Sequence[Path], port: int, token: str) -> BaseWSGIServer:
    """Ready for `serve_forever`. The port is taken first, since models may be slow to load."""
    if not re.fullmatch(r"[!-~]+", token):  # what a header can carry unchanged
        raise FacerecError("the token must be ASCII letters, digits or punctuation, with no space")
    try:
        listener = socket.create_server((HOST, port), backlog=128)
    except OSError as error:
        reason = "is in use" if error.errno == errno.EADDRINUSE else cause(error)
        raise FacerecError(f"port {port}: {reason}; choose another with --port") from error
    with listener:  # the server keeps a duplicate
        app = create_app(Explorers(models), token)
        return make_server(
            HOST, port, app, threaded=True, request_handler=_Handler, fd=listener.fileno()
        )


def address_of(server: BaseWSGIServer, token: str) -> str:
    return f"http://{HOST}:{server.server_address[1]}/?{urlencode({'token': token})}"


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Every user can read a browser's command line, so it gets a private file that leads on."""
    with tempfile.TemporaryDirectory(prefix="facerec-", ignore_cleanup_errors=True) as folder:
        page, target = Path(folder, "open.html"), html.escape(address)
        page.touch(0o600)
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={target}">'
            f'<title>facerec</title><a href="{target}">Open facerec</a>',
            encoding="ascii",
        )
        # In a thread, since some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
