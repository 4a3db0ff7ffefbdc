"""The command that serves the local page."""

import secrets
import sys
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facerec.cli.terminal import note
from facerec.errors import FacerecError


def serve(
    models: Annotated[
        list[Path] | None,
        Argument(
            metavar="[MODEL...]",
            help="Files that 'facerec train' wrote. Default: a demo for digits and one for faces.",
        ),
    ] = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 8765,
    token: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            envvar="FACEREC_TOKEN",
            help="The secret that every request must carry. Default: a new random one.",
        ),
    ] = None,
) -> None:
    """Try models on a local page: draw a digit, or drop in a photo.

    The page and its JSON API answer on 127.0.0.1 only, ask for a token, and store nothing.

    Example: facerec serve faces.model digits.model
    """
    if find_spec("flask") is None:
        raise FacerecError("serve needs the web extra: pip install flask")
    from facerec.web.server import address_of, open_server, opened_in_browser

    token = secrets.token_hex(24) if token is None else token
    server = open_server(models or [], port, token)
    address = address_of(server, token)
    print(address, flush=True)
    note("Open this address in a browser. Ctrl+C stops the server.")
    with opened_in_browser(address) if sys.stdout.isatty() else nullcontext():
        server.serve_forever()
