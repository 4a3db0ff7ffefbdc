"""The JSON API, over real connections to a server on loopback."""

import base64
import http.client
import io
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA

import facerec
from facerec.web.app import MAX_UPLOAD_BYTES, create_app
from facerec.workflows.explore import Explorers


def call(host, path, body=None, **headers):
    headers = {"Authorization": "Bearer secret"} | headers
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(http.client.HTTPConnection(host, timeout=120)) as connection:
        connection.request("GET" if body is None else "POST", f"/api/models{path}", body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def pixels(data_url):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(data_url.split(",")[1]))))


def decoded(host, model, scores):
    return pixels(call(host, f"/{model}/decode", json.dumps({"scores": scores}))[1]["image"])


@pytest.mark.parametrize("name", ["eigen", "fisher", "pcanet", "two #?%"])
def test_the_answers_are_the_command_lines(host, files, cli, orl, mnist, png, tmp_path, name):
    photo = tmp_path / "a b.png"
    photo.write_bytes(png((mnist if name == "pcanet" else orl)[1].subset([7]).images[0]))
    printed = cli("predict", files[name], photo, "--nearest", 3, "--json").json
    query = f"?nearest=3&name={quote(str(photo))}"
    assert call(host, f"/{quote(name)}/predict{query}", photo.read_bytes()) == (200, printed)

    [match] = call(host, f"/{quote(name)}/explain{query}", photo.read_bytes())[1]["matches"]
    del match["seen"], match["scores"]
    for neighbor in match["nearest"]:
        del neighbor["image"], neighbor["point"]
    assert [match] == printed
    info = cli("info", files[name], "--json").json | {"model": name}
    assert info.items() <= call(host, f"/{quote(name)}")[1].items()
    assert call(host, "") == (200, list(files))


def test_a_stranger_is_unknown_unless_everyone_is_to_be_named(host, orl, png):
    stranger = png(orl[1].images[165])
    assert call(host, "/eigen/predict?always_name=1", stranger)[1][0]["label"] is not None
    for query in ("", "?false_accept=0.1"):
        [match] = call(host, f"/eigen/predict{query}", stranger)[1]
        assert (match["label"], match["reason"]) == (None, "unknown") and match["best_guess"]


def test_the_least_rate_is_the_least_that_is_taken(host, orl, png):
    least, photo = call(host, "/eigen")[1]["least_false_accept"], png(orl[1].images[0])
    status, result = call(host, f"/eigen/explain?false_accept={least}", photo)
    assert status == 200 and "only 10 people" in result["warnings"][0]
    assert call(host, f"/eigen/explain?false_accept={0.99 * least}", photo)[0] == 400


def test_scores_and_pictures_agree_with_scikit_learn(host, orl, png):
    faces = orl[0].subset(slice(50))
    [match] = call(host, "/eigen/explain?nearest=1", png(faces.images[3]))[1]["matches"]
    assert np.array_equal(pixels(match["seen"]), faces.images[3])
    assert np.array_equal(decoded(host, "eigen", match["scores"]), faces.images[3])
    for count in (0, 5):
        reference = PCA(5, svd_solver="full").fit(faces.matrix.astype(float))
        scores = reference.transform(faces.matrix)
        expected = (scores[3, :count] @ reference.components_[:count] + reference.mean_).clip(
            0, 255
        )
        assert decoded(host, "eigen", match["scores"][:count]).ravel() == pytest.approx(
            expected, abs=0.51
        )
    details = call(host, "/eigen")[1]
    assert np.array(details["map"]["points"]) == pytest.approx(scores[:, :2], abs=0.01)
    assert details["map"]["labels"] == faces.labels.tolist()
    assert details["deviations"][:5] == pytest.approx(scores.std(axis=0, ddof=1))
    assert match["nearest"][0]["point"] == details["map"]["points"][3]


def test_evenly_lit_faces_are_drawn_with_contrast(host, orl, png):
    [match] = call(host, "/fisher/explain", png(orl[0].images[0]))[1]["matches"]
    for image in (pixels(match["seen"]), decoded(host, "fisher", match["scores"])):
        assert 100 < image.mean() < 155 and image.std() > 30


def test_a_blank_is_an_answer_and_no_error(host, png):
    status, [match] = call(host, "/pcanet/predict", png(np.full((90, 90), 255, np.uint8)))
    assert (status, match["label"], match["reason"]) == (200, None, "no-ink")


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/eigen/predict?name=notes.txt", b"hello", 400, "notes.txt: unreadable image"),
        ("/eigen/explain", slice(900), 400, "upload: unreadable image"),
        ("/eigen/explain", b"", 400, "is empty"),
        ("/eigen/predict?nearest=many", slice(None), 400, "give a count"),
        ("/eigen/predict?nearest=-1", slice(None), 400, "give 0 to 100"),
        ("/eigen/predict?false_accept=5", slice(None), 400, "give a fraction"),
        ("/eigen/predict?false_accept=nan", slice(None), 400, "give a fraction"),
        ("/eigen/predict?false-accept=0.1", slice(None), 400, "no parameter"),
        ("/pcanet/predict?false_accept=0.1", slice(None), 400, "not calibrated"),
        ("/other/predict", slice(None), 404, "choose from eigen, fisher"),
        ("/eigen/predict", None, 405, "not allowed"),
        ("/pcanet/decode", '{"scores": []}', 400, "not images"),
        ("/eigen/decode", '{"scores": [], "version": "old"}', 409, "has changed"),
        ("/eigen/decode", "[1, 2]", 400, "JSON such as"),
        ("/eigen/decode", b"\xff", 400, "JSON such as"),
        ("/eigen/decode", '{"scores": ["1"]}', 400, "up to 49 numbers"),
        ("/eigen/decode", '{"scores": [NaN]}', 400, "up to 49 numbers"),
        ("/eigen/decode", json.dumps({"scores": [0] * 50}), 400, "up to 49 numbers"),
    ],
)
def test_bad_requests_name_their_cause(host, orl, png, path, body, status, words):
    got, reply = call(host, path, png(orl[1].images[0])[body] if isinstance(body, slice) else body)
    assert got == status and words in reply["error"]


def test_a_form_is_told_how_to_send_the_image(host):
    status, reply = call(host, "/eigen/predict", b"--x--", Content_Type="multipart/form-data")
    assert status == 415 and "--data-binary" in reply["error"]


def test_the_size_limit_is_exact_and_nothing_goes_to_disk(host, orl, png, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # so spooling would fail
    largest = png(orl[1].images[0]).ljust(MAX_UPLOAD_BYTES)
    assert call(host, "/eigen/explain", largest)[0] == 200
    refusal = (413, {"error": "the upload is over 32 MB, the limit"})
    assert call(host, "/eigen/predict", iter([largest, b" "])) == refusal  # in chunks
    # This body is never sent, so the refusal cannot have waited for it.
    assert call(host, "/eigen/predict", b"", Content_Length=MAX_UPLOAD_BYTES + 1) == refusal


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # through a tunnel
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_refused(host, orl, png, headers, status):
    assert call(host, "", **headers)[0] == status
    assert call(host, "/eigen/predict", png(orl[1].images[0]), **headers)[0] == status


def test_every_route_asks_for_the_token(files):
    token = "a+b/c=&"
    app = create_app(Explorers([files["eigen"]]), token)
    client, wrong = app.test_client(), ["", "a", f"{token}x", "é"]
    for rule in app.url_map.iter_rules():
        path = re.sub(r"<\w+>", "main.js", rule.rule.replace("<model>", "eigen"))
        for method in rule.methods:
            ask = partial(client.open, path, method=method)
            refused = [ask(), *(ask(query_string={"token": text}) for text in wrong)]
            refused += [ask(headers={"Authorization": f"Bearer {text}"}) for text in wrong]
            assert {reply.status_code for reply in refused} == {403}
            with (
                ask(query_string={"token": token}) as by_query,
                ask(headers={"Authorization": f"Bearer {token}"}) as by_header,
            ):
                assert by_query.status_code == by_header.status_code in (200, 400)
    assert client.get("/api/models/other").status_code == 403  # a 404 would list the models


@pytest.mark.parametrize("token", ["", "two words"])
def test_a_token_that_no_request_could_carry_is_refused(cli, token):
    outcome = cli("serve", "--port", 0, "--token", token)
    assert outcome.status == 1 and "the token must be" in outcome.err


def test_twenty_clients_at_once_get_their_own_answers(host, files, orl, mnist, png):
    jobs = [("eigen", orl[1].images[2 * at]) for at in range(10)]
    jobs += [("pcanet", image) for image in mnist[1].subset(slice(10)).images]
    start = threading.Barrier(len(jobs))

    def client(name, image):
        start.wait()
        routes = ("predict", "explain", "predict")
        return [call(host, f"/{name}/{route}", png(image))[1] for route in routes]

    with ThreadPoolExecutor(len(jobs)) as pool:
        replies = list(pool.map(client, *zip(*jobs, strict=True)))
    for (name, image), (first, explained, last) in zip(jobs, replies, strict=True):
        [alone] = facerec.load_model(files[name]).match(image)
        for [match] in (first, explained["matches"], last):
            assert (match["label"], match["distance"]) == (alone.label, alone.distance)
        assert np.array_equal(pixels(explained["matches"][0]["seen"]), image)


def test_the_manuals_example_runs(host, mnist, png, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "serve.md").read_text("utf-8")
    [example] = re.findall(r"```python\n(.*?)```", manual, re.S)
    own = example.replace("127.0.0.1:8765/api/models/digits", f"{host}/api/models/pcanet")
    assert own != example
    own = own.replace("TOKEN", "secret")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("digit.png").write_bytes(png(mnist[1].subset([2]).images[0]))
    exec(own, {})
    assert capsys.readouterr().out == "1 ['1', '1', '1']\n"


def test_files_of_one_name_are_told_apart(files, tmp_path):
    twin = Path(shutil.copy(files["fisher"], tmp_path / "eigen.model"))
    opened = Explorers([files["eigen"], twin])
    assert opened.names == ["eigen", "eigen-2"]
    assert opened["eigen-2"].details["method"] == "fisher"


def test_a_port_in_use_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = cli("serve", "--port", port)
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err == f"error: port {port}: is in use; choose another with --port\n"


def test_a_missing_model_or_flask_is_one_line(cli, tmp_path, monkeypatch):
    outcome = cli("serve", tmp_path / "absent.model", "--port", 0)
    assert outcome.status == 1 and "absent.model" in outcome.err and outcome.err.count("\n") == 1
    monkeypatch.setitem(sys.modules, "flask", None)
    outcome = cli("serve", "--port", 0)
    assert outcome.status == 1 and "pip install flask" in outcome.err


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_the_command_prints_its_address_logs_nothing_and_stops_cleanly(files, orl, png):
    with subprocess.Popen(
        [sys.executable, "-m", "facerec", "serve", files["eigen"], "--port", "0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` makes it ignored
    ) as process:
        try:
            host, token = process.stdout.readline().strip().split("//")[1].split("/?token=")
            path = f"/eigen/predict?name=private.png&token={token}"
            [match] = call(host, path, png(orl[0].images[0]))[1]
        finally:
            process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
    assert host.startswith("127.0.0.1:") and match["label"] == "s1"
    assert process.returncode == 0 and errors.count("\n") == 1 and "private" not in errors
    assert len(token) >= 32 and token not in errors
