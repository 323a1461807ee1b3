"""The responses that the server's routes share."""

from typing import Any

from flask import Response, request, send_file

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import TitleResult
from funnyscenes_edge.core.serialization import to_json
from funnyscenes_edge.delivery.page_data import describe_scene
from funnyscenes_edge.review.previews import PreviewCache, get_preview_span
from funnyscenes_edge.storage.decisions import ReviewedScene


def describe_served_scene(reviewed: ReviewedScene) -> dict[str, Any]:
    span, url = get_preview_span(reviewed), f"/scenes/{reviewed.scene.id}"
    return describe_scene(reviewed) | {
        "poster": f"{url}/poster" if reviewed.scene.poster else None,
        "video": f"{url}/preview?range={span.start:.3f}-{span.end:.3f}",
        "videoStart": span.start,
    }


def send_preview(previews: PreviewCache, title: TitleResult, span: Span) -> Response:
    client = request.args.get("client", "")
    return send_file(previews.get_or_encode(title, span, client), "video/mp4")


def to_scene_response(reviewed: ReviewedScene) -> Response:
    return to_response(describe_served_scene(reviewed))


def to_response(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, mimetype="application/json")
