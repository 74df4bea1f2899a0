"""The review page's Flask app. Media is reached by a game's id alone, never by a path."""

import gc
import io
from dataclasses import replace
from itertools import chain
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException

from gpu_pipeline.archive.votes import Verdict
from gpu_pipeline.core.csv import write_csv
from gpu_pipeline.core.errors import HighlightsError, UsageError
from gpu_pipeline.ranking.feedback import vote_on
from gpu_pipeline.review.access import guard
from gpu_pipeline.review.cut import play_row
from gpu_pipeline.review.download_form import FORMATS, VIDEOS, read_download_form
from gpu_pipeline.review.downloads import Downloads, for_the_page
from gpu_pipeline.review.previews import stream_preview, thumbnail_jpeg
from gpu_pipeline.review.session import Json, ReviewSession
from gpu_pipeline.training.scores import COLUMNS

FRAMES = "<game_id>/<int(max=1000000000):first>-<int(max=1000000000):end>"


def create_app(session: ReviewSession, downloads: Downloads, token: str) -> Flask:
    """Build the app that serves a session to the browsers that know `token`."""
    app = Flask(__name__)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    guard(app, token)
    app.register_error_handler(
        HighlightsError, lambda error: ({"error": for_the_page(str(error), session.path)}, 400)
    )
    app.register_error_handler(OSError, lambda error: ({"error": str(error)}, 500))
    app.register_error_handler(
        HTTPException, lambda error: ({"error": error.description}, error.code)
    )
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    for blueprint in (
        _reading(session), _voting(session), _media(session), _downloads(session, downloads)
    ):  # fmt: skip
        blueprint.before_request(session.reload)
        app.register_blueprint(blueprint)
    return app


def _reading(session: ReviewSession) -> Blueprint:
    blueprint = Blueprint("reading", __name__, url_prefix="/api")

    @blueprint.get("/season")
    def season() -> Json:
        formats = [
            {"name": name, "label": label, "is_video": name in VIDEOS}
            for name, label in FORMATS.items()
        ]
        return session.overview() | {"formats": formats}

    @blueprint.get("/revisions")
    def revisions() -> Json:
        return session.revisions()

    @blueprint.get("/plays")
    def plays() -> Json:
        return session.listing(request.args, request.args.get("count", 20, type=int))

    @blueprint.get("/plays/<play_id>")
    def play(play_id: str) -> Json:
        return session.play(play_id, request.args)

    @blueprint.get("/plays/<play_id>/edges")
    def edges(play_id: str) -> Json:
        return session.exact_edges(play_id)

    @blueprint.get("/plays/<play_id>/timeline")
    def timeline(play_id: str) -> Json:
        return session.timeline(play_id, request.args)

    return blueprint


def _voting(session: ReviewSession) -> Blueprint:
    blueprint = Blueprint("voting", __name__, url_prefix="/api")

    @blueprint.post("/plays/<play_id>/votes")
    def vote(play_id: str) -> Json:
        season, verdict, stars = session.season, _sent("verdict", str), _sent("stars", int)
        if stars is None and verdict not in ("keep", "reject", "clear"):
            raise UsageError("A vote is a verdict (keep, reject or clear) or a number of stars.")
        kind: Verdict = verdict if stars is None else "score"
        cast = vote_on(season, play_row(season, play_id), kind, stars)
        season.votes.add_round(session.user(request.args), [cast], tab=request.args.get("tab"))
        return {}

    @blueprint.post("/cut/<any(trim, title, reset, move, remove):change>")
    def edit(change: str) -> Json:
        cut = session.cut(request.args)
        row = cut.find(_sent("key", str), _sent("id", str))
        match change:
            case "trim":
                cut.trim(row, _sent("in", int, required=True), _sent("out", int, required=True))
            case "title":
                cut.retitle(row, _sent("title", str, required=True))
            case "reset":
                cut.reset(row)
            case "move":
                cut.move(row, _sent("position", int, required=True))
            case "remove":
                cut.remove(row)
        return {}

    @blueprint.post("/undo")
    def undo() -> Json:
        return session.undo(request.args)

    @blueprint.post("/method")
    def method() -> Json:
        votes, user = session.season.votes, session.user(request.args)
        votes.save_settings(user, replace(votes.settings(user), method=_sent("method", str)))
        return {}

    return blueprint


def _media(session: ReviewSession) -> Blueprint:
    blueprint = Blueprint("media", __name__)

    @blueprint.get(f"/previews/{FRAMES}")
    def preview(game_id: str, first: int, end: int) -> Response:
        parts = stream_preview(session.path, session.footage(game_id, first, end))
        opening = next(parts)  # a source that cannot be read fails here, with a message
        response = Response(chain([opening], parts), mimetype="video/mp4")
        response.call_on_close(parts.close)  # the browser may have moved on
        return response

    @blueprint.get(f"/thumbnails/{FRAMES}")
    def thumbnail(game_id: str, first: int, end: int) -> Response:
        jpeg = thumbnail_jpeg(session.path, session.footage(game_id, first, end))
        return Response(jpeg, mimetype="image/jpeg")

    @blueprint.after_request
    def finish(response: Response) -> Response:
        if response.status_code == 200:
            response.headers["Cache-Control"] = "private, max-age=86400"
        response.call_on_close(gc.collect)  # a decoder's HD frames hang in reference cycles
        return response

    return blueprint


def _downloads(session: ReviewSession, downloads: Downloads) -> Blueprint:
    blueprint = Blueprint("downloads", __name__)

    @blueprint.get("/api/downloads")
    def jobs() -> Json:
        return {"jobs": downloads.listing()}

    @blueprint.post("/api/downloads")
    def start() -> Json:
        uploads = {name: file.read() for name, file in request.files.items()}
        asked = read_download_form(session, request.args, request.form, uploads)
        return {"id": downloads.start(asked.label, asked.make, is_video=asked.is_video)}

    @blueprint.post("/api/downloads/<job_id>/cancel")
    def cancel(job_id: str) -> Json:
        downloads.cancel(job_id)
        return {}

    @blueprint.get("/downloads/<job_id>")
    def fetch(job_id: str) -> Response:
        return send_file(downloads.file(job_id), as_attachment=True)

    @blueprint.get("/scores.csv")
    def scores() -> Response:
        text = io.StringIO()
        write_csv(text, session.scores(session.user(request.args)), COLUMNS)
        content = io.BytesIO(text.getvalue().encode(errors="replace"))
        return send_file(content, as_attachment=True, download_name="scores.csv")

    return blueprint


def _sent(name: str, kind: type, *, required: bool = False) -> Any:
    """Read a field of the request's JSON object, or None."""
    body = request.get_json()
    if not (
        isinstance(body, dict) and isinstance(body.get(name), kind if required else kind | None)
    ):
        abort(400, f"The request needs a JSON object with a valid {name}.")
    return body.get(name)
