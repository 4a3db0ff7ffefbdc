"""The routes, and the checks that every request passes."""

import base64
import hashlib
import hmac
import io
import re
import threading
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, jsonify, render_template, request, send_from_directory
from flask.json.provider import DefaultJSONProvider
from PIL import Image
from werkzeug.exceptions import HTTPException

from facerec.errors import FacerecError
from facerec.recognition.calibration import DEFAULT_RATE
from facerec.report.records import plain
from facerec.workflows.explore import Explorer, Explorers

MAX_UPLOAD_BYTES = 32 * 2**20  # the page states it too
MAX_SCORES_BYTES = 2**20
PARAMETERS = ("name", "false_accept", "always_name", "nearest")
MAX_NEAREST = 100
STATIC = Path(__file__).with_name("static")
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the page's address holds the token
    "X-Content-Type-Options": "nosniff",
}


class _Json(DefaultJSONProvider):
    sort_keys = False

    def dumps(self, obj: Any, **options: Any) -> str:
        return super().dumps(plain(obj), default=_data_url, **options)


def create_app(explorers: Explorers, token: str) -> Flask:
    app = Flask(__name__, static_folder=None, template_folder=STATIC)
    app.json = _Json(app)
    app.before_request(_refuse_other_sites)
    app.before_request(lambda: _require_token(token))
    app.after_request(_with_headers)
    app.register_error_handler(FacerecError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(HTTPException, _as_json)
    one_image_at_a_time = threading.Lock()  # a small file may decode to hundreds of megabytes

    def named(model: str) -> Explorer:
        if model not in explorers.names:
            abort(404, f"there is no model {model!r}; choose from {', '.join(explorers.names)}")
        return explorers[model]

    @app.get("/")
    def page() -> str:
        return render_template("index.html", static=f"/static/{_digest(token)}")

    @app.get("/static/<digest>/<file>")
    def static(digest: str, file: str) -> Response:
        # Windows may have scripts registered as plain text, which a browser will not run.
        mimetype = "text/javascript" if file.endswith(".js") else None
        return send_from_directory(STATIC, file, mimetype=mimetype)

    @app.get("/api/models")
    def models() -> Response:
        return jsonify(explorers.names)

    @app.get("/api/models/<model>")
    def details(model: str) -> Response:
        return jsonify(named(model).details)

    @app.get("/api/models/<model>/version")
    def version(model: str) -> Response:
        return jsonify(named(model).version)

    @app.post("/api/models/<model>/predict")
    def predict(model: str) -> Response:
        explorer, question = named(model), _question()
        with one_image_at_a_time:
            return jsonify(explorer.predict(*question))

    @app.post("/api/models/<model>/explain")
    def explain(model: str) -> Response:
        explorer, question = named(model), _question()
        with one_image_at_a_time:
            return jsonify(explorer.explain(*question))

    @app.post("/api/models/<model>/decode")
    def decode(model: str) -> Response:
        explorer, body = named(model), _body(MAX_SCORES_BYTES)
        try:
            asked = app.json.loads(body)
            scores = asked["scores"]
        except (ValueError, LookupError, TypeError, RecursionError):
            abort(400, 'the body must be JSON such as {"scores": [250, -80]}')
        if asked.get("version", explorer.version) != explorer.version:
            abort(409, "the model has changed, and these scores belong to an earlier version")
        return jsonify(image=explorer.decode(scores))

    return app


def _refuse_other_sites() -> None:
    """Any site that the user visits can send requests here, or point its own name here."""
    host = request.headers.get("Host", "")
    if not OWN_HOST.fullmatch(host):
        abort(403, "the Host must be 127.0.0.1 or localhost")
    if request.origin is not None and request.origin.lower() != f"http://{host.lower()}":
        abort(403, "requests from other sites' pages are refused")


def _require_token(token: str) -> None:
    """Every user of the computer can reach the port, but only one has seen the token.

    A script's imports keep its folder and lose its query, so the page's own files lie in a folder
    named after the token. A cookie would not do: browsers send it to every port of the host.
    """
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    shown = [
        _digest(request.args.get("token", "")),
        _digest(bearer.strip() if scheme.lower() == "bearer" else ""),
        (request.view_args or {}).get("digest", ""),
    ]
    if not any(hmac.compare_digest(each.encode(), _digest(token).encode()) for each in shown):
        abort(
            403,
            "the token is missing or wrong; open the whole address that facerec serve printed, "
            "or send its token as ?token=TOKEN or Authorization: Bearer TOKEN",
        )


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response


def _as_json(error: HTTPException) -> Any:
    headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
    return {"error": error.description}, error.code, headers


def _question() -> tuple[bytes, str, float | None, int]:
    """The image, its name, the false-accept rate and the number of neighbours."""
    if unknown := request.args.keys() - {*PARAMETERS, "token"}:
        abort(400, f"{min(unknown)!r} is no parameter; choose from {', '.join(PARAMETERS)}")
    if request.mimetype.startswith("multipart/"):  # Werkzeug would spool its parts to disk
        abort(415, "send the image itself as the body, as curl --data-binary @photo.jpg does")
    name = request.args.get("name") or "upload"
    rate, nearest = _number("false_accept", float), _number("nearest", int) or 0
    if _number("always_name", int):
        if rate is not None:
            abort(400, "give always_name or false_accept, and not both")
    elif rate is None:
        rate = DEFAULT_RATE
    if not 0 <= nearest <= MAX_NEAREST:
        abort(400, f"nearest is {nearest}; give 0 to {MAX_NEAREST}")
    if not (body := _body(MAX_UPLOAD_BYTES)):
        abort(400, f"{name}: is empty")
    return body, name, rate, nearest


def _number(parameter: str, kind: type) -> Any:
    if (text := request.args.get(parameter)) is None:
        return None
    try:
        return kind(text)
    except ValueError:
        abort(400, f"{parameter} is {text!r}; give a {'count' if kind is int else 'fraction'}")


def _body(limit: int) -> bytes:
    request.max_content_length = limit + 1  # a body in chunks is cut there without a word
    if (request.content_length or 0) > limit or len(request.get_data()) > limit:
        abort(413, f"the upload is over {limit // 2**20} MB, the limit")
    return request.get_data()


def _data_url(image: Image.Image) -> str:
    kind, content = "png" if image.mode == "L" else "jpeg", io.BytesIO()
    image.save(content, kind, quality=88)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
