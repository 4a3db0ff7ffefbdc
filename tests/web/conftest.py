import io
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

import facerec
from facerec.web.server import open_server

MARKUP = "<img src=x onerror=alert(1)>&amp;"


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def png():
    def encode(pixels):
        content = io.BytesIO()
        Image.fromarray(pixels).save(content, "png")
        return content.getvalue()

    return encode


@pytest.fixture(scope="session")
def files(orl, mnist, tmp_path_factory):
    """A small model of each sort, by name."""
    folder = tmp_path_factory.mktemp("models")
    faces, digits = orl[0].subset(slice(50)), mnist[0].subset(slice(300))
    two = faces.images[:10], np.repeat([MARKUP, "Zoë"], 5)
    models = {
        "eigen": facerec.Recognizer(n_components=1.0).fit(faces),
        "fisher": facerec.Recognizer("fisher", lighting=True).fit(faces),
        "pcanet": facerec.Recognizer("pcanet").fit(digits),
        "two #?%": facerec.Recognizer(n_components=1).fit(*two),
    }
    for name, model in models.items():
        model.save(folder / f"{name}.model")
    return {name: folder / f"{name}.model" for name in models}


@contextmanager
def running(paths, port=0, token="secret"):
    server = open_server(paths, port, token)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"127.0.0.1:{server.server_address[1]}"
    finally:
        server.shutdown()
        thread.join()


@pytest.fixture(scope="session")
def serving():
    return running


@pytest.fixture(scope="module")
def host(files):
    with running(list(files.values())) as address:
        yield address


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch, running([]) as address:
        patch.setattr("facerec.workflows.demo.cache_folder", lambda: cache)
        yield address
