"""The review server, which accepts only same-origin requests on loopback."""

from dataclasses import dataclass
from typing import Any, Literal

from flask import Flask, Response, abort, request, send_file
from waitress import create_server

from funnyscenes_edge.core.errors import FunnyScenesError
from funnyscenes_edge.core.serialization import from_builtins
from funnyscenes_edge.delivery.page_data import describe_title
from funnyscenes_edge.delivery.review_page import find_poster, render_page
from funnyscenes_edge.review.library_routes import create_library_routes
from funnyscenes_edge.review.previews import PreviewCache, get_preview_span
from funnyscenes_edge.review.responses import (
    describe_served_scene,
    send_preview,
    to_response,
    to_scene_response,
)
from funnyscenes_edge.review.service import ReviewService
from funnyscenes_edge.storage.decisions import Change
from funnyscenes_edge.storage.queries import CatalogQueries, SceneQuery

LOOPBACK = "127.0.0.1"
_MAX_REQUEST_BYTES = 2**16
_TITLES_PER_PAGE = 200


@dataclass(frozen=True)
class _Decide(Change):
    shown: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Move:
    edge: Literal["in", "out"]
    unit: Literal["frame", "shot"]
    later: bool


def create_review_server(service: ReviewService, previews: PreviewCache, port: int) -> Any:
    return create_server(create_app(service, previews), host=LOOPBACK, port=port, threads=8)


def create_app(service: ReviewService, previews: PreviewCache) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=_MAX_REQUEST_BYTES)
    app.before_request(_reject_cross_site_requests)
    app.after_request(_add_security_headers)
    app.register_blueprint(create_library_routes(service, previews))

    catalog = service.catalog

    @app.get("/")
    def get_page() -> bytes:
        catalog.refresh()
        service.search.invalidate()
        return b"<!doctype html>\n" + render_page(catalog)

    @app.get("/titles")
    def list_titles() -> Response:
        offset = request.args.get("offset", 0, int)
        return to_response(CatalogQueries(catalog).list_titles(offset, _TITLES_PER_PAGE))

    @app.get("/titles/<content>")
    def get_title(content: str) -> Response:
        title = service.get_title(content)
        scenes = list(map(describe_served_scene, catalog.load_scenes(title)))
        return to_response({"titles": [describe_title(title)], "scenes": scenes})

    @app.get("/scenes")
    def list_scenes() -> Response:
        page = CatalogQueries(catalog).find_page(from_builtins(request.args.to_dict(), SceneQuery))
        titles = {reviewed.source.content: reviewed.title for reviewed in page.scenes}
        return to_response(
            {
                "titles": list(map(describe_title, titles.values())),
                "scenes": list(map(describe_served_scene, page.scenes)),
                "total": page.total,
                "cursor": page.cursor,
            }
        )

    @app.get("/totals")
    def get_totals() -> Response:
        return to_response(CatalogQueries(catalog).count_totals())

    @app.get("/scenes/<scene_id>")
    def get_scene(scene_id: str) -> Response:
        return to_scene_response(service.get_scene(scene_id))

    @app.get("/scenes/<scene_id>/poster")
    def get_poster(scene_id: str) -> Response:
        path = find_poster(service.get_scene(scene_id))
        if not (path and path.resolve().is_relative_to(catalog.output_directory.resolve())):
            abort(404)
        return send_file(path, "image/jpeg")

    @app.get("/scenes/<scene_id>/preview")
    def get_preview(scene_id: str) -> Response:
        reviewed = service.get_scene(scene_id)
        return send_preview(previews, reviewed.title.result, get_preview_span(reviewed))

    @app.post("/scenes/<scene_id>/decide")
    def decide(scene_id: str) -> Response:
        body = from_builtins(request.json, _Decide)
        change = Change(body.verdict, body.rating, body.restored, comments=body.comments)
        return to_scene_response(service.decide(scene_id, change, body.shown))

    @app.post("/scenes/<scene_id>/move")
    def move_edge(scene_id: str) -> Response:
        body = from_builtins(request.json, _Move)
        return to_scene_response(service.move_edge(scene_id, **vars(body)))

    @app.post("/scenes/<scene_id>/reset")
    def reset_trim(scene_id: str) -> Response:
        return to_scene_response(service.reset_trim(scene_id))

    for kind, status in ((LookupError, 404), (ValueError, 400), (FunnyScenesError, 409)):
        app.register_error_handler(
            kind, lambda error, status=status: to_response({"error": str(error)}, status)
        )
    return app


def _reject_cross_site_requests() -> None:
    """Another site's page can request loopback, but the browser's headers reveal its origin."""
    own_origin = f"http://{request.host}"
    is_visit = request.path == "/" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    if request.headers.get("Origin", own_origin) != own_origin or (
        request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        and not is_visit
    ):
        abort(403)


def _add_security_headers(response: Response) -> Response:
    response.headers.update(
        {
            "X-Frame-Options": "DENY",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-cache",
        }
    )
    return response
