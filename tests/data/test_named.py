import gzip
import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pooch
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from facerec import FacerecError, Recognizer, load_dataset
from facerec.data import named

MNIST_MD5 = {
    "train-images-idx3-ubyte.gz": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte.gz": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte.gz": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte.gz": "27ae3e4e09519cfbb04c329615203637",
}


@pytest.mark.parametrize("name", MNIST_MD5)
def test_mnist_is_the_published_files(name):
    content = gzip.decompress((named.BUNDLED / "mnist" / name).read_bytes())
    assert hashlib.md5(content).hexdigest() == MNIST_MD5[name]


def test_the_published_splits(orl, mnist):
    assert [side.images.shape for side in mnist] == [(60_000, 28, 28), (10_000, 28, 28)]
    assert ["".join(side.labels[:5]) for side in mnist] == ["50419", "72104"]
    assert [side.images.shape for side in orl] == [(200, 112, 92)] * 2
    assert orl[1].files[:6] == [f"s1/{n}.pgm" for n in range(6, 11)] + ["s2/6.pgm"]
    assert [orl[0].preparation.kind, mnist[0].preparation.kind] == ["faces", "digits"]


def test_orl_is_the_published_set_as_far_as_the_credits_say(shared_data):
    bundled, published = load_dataset("orl"), load_dataset(shared_data / "att_faces")
    assert_array_equal(bundled.labels, published.labels)
    gaps = np.abs(bundled.images.astype(int) - published.images)
    assert np.count_nonzero(gaps) <= 342
    assert gaps.max() <= 3


def test_lfw_is_seven_people_cropped_to_the_face(shared_data, monkeypatch):
    monkeypatch.setenv("FACEREC_DATA", str(shared_data))
    lfw = load_dataset("lfw")
    assert (len(lfw), len(set(lfw.labels)), lfw.preparation.size) == (1288, 7, (94, 125))
    with Image.open(lfw.files[0]) as photo:
        assert_array_equal(lfw.subset([0]).images[0], np.array(photo.convert("L"))[70:195, 78:172])


def test_eigenfaces_on_the_lfw_lists(shared_data):
    train, test = (
        load_dataset(shared_data / "splits" / f"lfw-{side}.csv", crop="78,70,172,195")
        for side in ("train", "test")
    )
    assert Recognizer(n_components=150).fit(train).score(test) == pytest.approx(0.58, abs=0.03)


@pytest.fixture
def server(tmp_path, monkeypatch, idx):
    """Small stand-ins for both downloads, served on loopback."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in [f"many/{n}" for n in range(70)] + ["few/0"]:
            photo = b"P5 200 200 255\n" + bytes(200 * 200)
            member = tarfile.TarInfo(f"lfw_funneled/{name}.pgm")
            member.size = len(photo)
            archive.addfile(member, io.BytesIO(photo))
    fashion = {
        name: idx(np.ones((2, 28, 28)) if "images" in name else [3, 4], packed=True)
        for name in MNIST_MD5
    }
    files, asked, faults = {"lfw-funneled.tgz": packed.getvalue(), **fashion}, [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if (content := files.get(self.path[1:])) is None:
                return self.send_error(404)
            fault = faults.pop(0) if faults else None
            if isinstance(fault, int):
                self.send_response(fault)
                self.send_header("Content-Length", "0")
                return self.end_headers()
            if fault == "hang up":
                return None
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:100] if fault == "break off" else content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        url = f"http://127.0.0.1:{http.server_port}/"
        monkeypatch.setenv("FACEREC_DATA", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(named, "LFW_URL", url + "lfw-funneled.tgz")
        monkeypatch.setattr(named, "FASHION_URL", url)
        digest = hashlib.sha256(packed.getvalue()).hexdigest()
        monkeypatch.setattr(named, "LFW_CHECKSUM", f"sha256:{digest}")
        sums = {name: f"md5:{hashlib.md5(fashion[name]).hexdigest()}" for name in fashion}
        monkeypatch.setattr(named, "FASHION_CHECKSUMS", sums)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda _: None))
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(files=files, asked=asked, faults=faults, home=tmp_path / "home")
        http.shutdown()


@pytest.mark.parametrize(
    ("name", "shape", "requests"), [("lfw", (70, 125, 94), 1), ("fashion-mnist", (4, 28, 28), 4)]
)
def test_a_set_is_downloaded_once(server, name, shape, requests):
    level = pooch.get_logger().level
    assert [load_dataset(name).images.shape for _ in range(2)] == [shape, shape]
    assert pooch.get_logger().level == level
    assert len(server.asked) == requests


@pytest.mark.parametrize(("content", "reason"), [(b"other", "wrong checksum"), (None, "404")])
def test_a_failed_download_says_which_file_to_put_where(server, content, reason):
    good, server.files["lfw-funneled.tgz"] = server.files["lfw-funneled.tgz"], content
    with pytest.raises(FacerecError, match=f"{reason}\\)") as failure:
        load_dataset("lfw")
    target = server.home / "lfw-funneled.tgz"
    assert str(failure.value).endswith(f"get {named.LFW_URL} and save it as {target}")
    assert list(server.home.iterdir()) == []

    target.write_bytes(good)
    server.asked.clear()
    assert len(load_dataset("lfw")) == 70
    assert not server.asked


@pytest.mark.parametrize("fault", [202, 429, 503, "hang up", "break off"])
def test_a_passing_fault_is_tried_again(server, fault):
    server.faults += [fault] * 2
    assert (len(load_dataset("lfw")), len(server.asked)) == (70, 3)


def test_a_file_that_is_not_ready_is_not_called_damaged(server):
    server.faults += [202] * 3
    with pytest.raises(FacerecError, match="the server answered 202"):
        load_dataset("lfw")


def test_a_damaged_copy_is_named_and_then_replaced(server):
    server.home.mkdir()
    (server.home / "lfw-funneled.tgz").write_bytes(b"half")
    good = server.files.pop("lfw-funneled.tgz")
    with pytest.raises(FacerecError, match="the copy there has the wrong checksum"):
        load_dataset("lfw")
    server.files["lfw-funneled.tgz"] = good
    assert len(load_dataset("lfw")) == 70
