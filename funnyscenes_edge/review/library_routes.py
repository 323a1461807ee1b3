"""The routes that do what `search`, `add`, `report`, `export` and `import` do."""

from dataclasses import dataclass

from flask import Blueprint, Response, abort, request

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.serialization import from_builtins
from funnyscenes_edge.core.text_files import MAX_TEXT_BYTES
from funnyscenes_edge.delivery.file_report import (
    create_report,
    format_report_csv,
    format_report_json,
)
from funnyscenes_edge.delivery.page_data import describe_title
from funnyscenes_edge.execution.added_scenes import HIT_MIN_LENGTH, parse_span
from funnyscenes_edge.review.previews import PreviewCache, get_hit_preview_span
from funnyscenes_edge.review.responses import send_preview, to_response, to_scene_response
from funnyscenes_edge.review.service import ExportRequest, ReviewService


@dataclass(frozen=True)
class _TypedRange:
    start: str
    end: str


def create_library_routes(service: ReviewService, previews: PreviewCache) -> Blueprint:
    routes, output_directory = Blueprint("library", __name__), service.catalog.output_directory

    @routes.get("/search")
    def search() -> Response:
        hits, warnings = service.search.find_hits(request.args["query"])
        titles = {content: service.get_title(content) for content in {hit.content for hit in hits}}
        described = [
            {
                **{name: getattr(hit, name) for name in ("content", "start", "end", "text")},
                "timecode": hit.timecode,
                "isCaption": hit.is_caption,
                "video": f"/titles/{hit.content}/preview?start={hit.start}&end={hit.end}",
                "videoStart": get_hit_preview_span(titles[hit.content].result.source, hit).start,
            }
            for hit in hits
        ]
        return to_response(
            {
                "titles": list(map(describe_title, titles.values())),
                "hits": described,
                "warnings": warnings,
            }
        )

    @routes.get("/titles/<content>/preview")
    def get_hit_preview(content: str) -> Response:
        title = service.get_title(content).result
        hit = Span(float(request.args["start"]), float(request.args["end"]))
        return send_preview(previews, title, get_hit_preview_span(title.source, hit))

    @routes.post("/titles/<content>/add-hit")
    def add_hit(content: str) -> Response:
        hit = from_builtins(request.json, Span)
        return to_scene_response(service.add_scene(content, hit, HIT_MIN_LENGTH))

    @routes.post("/titles/<content>/add")
    def add_range(content: str) -> Response:
        body = from_builtins(request.json, _TypedRange)
        span = parse_span(body.start, body.end, service.get_title(content).result.source)
        return to_scene_response(service.add_scene(content, span))

    @routes.get("/report")
    def get_report() -> Response:
        return to_response(create_report(output_directory))

    @routes.get("/report.csv")
    def get_report_csv() -> Response:
        return Response(format_report_csv(create_report(output_directory)), mimetype="text/csv")

    @routes.get("/report.jsonl")
    def get_report_lines() -> Response:
        lines = format_report_json(create_report(output_directory))
        return Response(lines, mimetype="application/jsonl")

    @routes.get("/export")
    def get_export_status() -> Response:
        return to_response(service.export_job.get_status())

    @routes.post("/export")
    def start_export() -> Response:
        service.start_export(from_builtins(request.json, ExportRequest))
        return get_export_status()

    @routes.post("/export/stop")
    def stop_export() -> Response:
        service.export_job.stop()
        return get_export_status()

    @routes.post("/import")
    def import_feedback() -> Response:
        if not request.is_json:
            abort(415)
        request.max_content_length = MAX_TEXT_BYTES
        summary = service.import_feedback(request.get_data())
        return to_response(vars(summary) | {"summary": summary.describe()})

    return routes
