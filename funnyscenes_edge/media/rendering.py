"""Rendering frames for display: upright, progressive, with square pixels and in Rec. 709."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
from av.filter import Graph
from av.filter.context import FilterContext

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.media.cropping import CropPath, get_crop
from funnyscenes_edge.media.frames import Frame, count_quarter_turns, has_alpha

REC_709, _UNSPECIFIED, _REC_601, _REC_2020 = 1, 2, 6, 9
_HDR_TRANSFERS = frozenset({16, 18})  # PQ and HLG
_MIN_HD_HEIGHT = 700
_ROTATION_FILTERS = {1: [("transpose", {"dir": "cclock"})], 3: [("transpose", {"dir": "clock"})]}
_ROTATION_FILTERS[2] = [("hflip", {}), ("vflip", {})]
_MICROSECOND = Fraction(1, 10**6)

Size = tuple[int, int]
FilterSpec = tuple[str, dict[str, str]]
_COMPOSITE_OVER_BLACK: list[FilterSpec] = [
    ("format", {"pix_fmts": "gbrap16le"}),
    ("premultiply", {"inplace": "1"}),
    # Otherwise FFmpeg may divide by alpha again, for a filter that needs straight alpha.
    ("setparams", {"alpha_mode": "straight"}),
]


@dataclass(frozen=True)
class RenderOptions:
    size: Size
    """Output size. A frame of another aspect ratio is padded with black."""
    pixel_format: str = "yuv420p"
    keep_hdr: bool = False
    """Whether HDR stays HDR, as in a master."""
    moves: bool = True
    """False for unrelated stills, which the temporal deinterlacer must not combine."""
    captions: tuple[Path, Path] | None = None
    """An ASS file in the source's playback time, and the directory with its font."""
    crops: Sequence[CropPath] = ()
    """Applied to the upright frame, before it is scaled to `size`."""
    overlay: tuple[Path, Path] | None = None
    """Like `captions`, and drawn over them."""


def fit_size(size: Size, bounds: Size) -> Size:
    """Return the largest even size with the aspect ratio of `size` that fits `bounds`."""
    scale = min(bounds[0] / size[0], bounds[1] / size[1])
    width, height = (max(2, round(side * scale) // 2 * 2) for side in size)
    return width, height


def is_wide_gamut(frame: av.VideoFrame) -> bool:
    return frame.color_trc in _HDR_TRANSFERS or frame.color_primaries == _REC_2020


def render_frames(
    frames: Iterable[Frame], options: RenderOptions
) -> Iterator[tuple[Frame, av.VideoFrame]]:
    """Yield each frame with its rendered image."""
    try:
        yield from (_render_cropped if options.crops else _render)(frames, options)
    except av.FFmpegError as error:
        raise MediaError(f"its video cannot be converted: {error.strerror}") from error


def _render(
    frames: Iterable[Frame], options: RenderOptions
) -> Iterator[tuple[Frame, av.VideoFrame]]:
    def get_frame_format(frame: Frame) -> tuple[int, int, str]:
        return frame.decoded.width, frame.decoded.height, frame.decoded.format.name

    for _, group in groupby(frames, get_frame_format):
        graph, pending = None, deque[Frame]()
        for frame in group:
            image = frame.decoded
            if image.colorspace == _UNSPECIFIED:  # players infer it from the frame height
                image.colorspace = REC_709 if image.height >= _MIN_HD_HEIGHT else _REC_601
            graph = graph or _build_graph(frame, options)
            _push_image(graph, image, frame.start)
            pending.append(frame)
            yield from _drain_graph(graph, pending)
        if graph:
            graph.vpush(None)
            yield from _drain_graph(graph, pending)


def _render_cropped(
    frames: Iterable[Frame], options: RenderOptions
) -> Iterator[tuple[Frame, av.VideoFrame]]:
    """A filter graph has one crop size, so each change of size starts a new graph."""
    for display_size, group in groupby(frames, lambda frame: frame.display_size):
        width, height = size = fit_size(display_size, display_size)
        graph, crop_size = Graph(), None
        for frame, image in _render(
            group, replace(options, size=size, captions=None, overlay=None)
        ):
            box = get_crop(options.crops, frame.start)
            if crop_size != (next_size := (round(box.width * width), round(box.height * height))):
                crop_size = next_size
                graph, crop_node = _build_crop_graph(image, crop_size, options)
            crop_node.process_command("x", str(round(box.left * width)))
            crop_node.process_command("y", str(round(box.top * height)))
            _push_image(graph, image, frame.start)
            yield frame, graph.vpull()


def to_jpeg(image: av.VideoFrame) -> bytes:
    codec = av.CodecContext.create("mjpeg", "w")
    codec.width, codec.height, codec.pix_fmt = image.width, image.height, "yuvj420p"
    codec.time_base, codec.qmin, codec.qmax = _MICROSECOND, 4, 4
    # JPEG has no colour tags: its matrix is always Rec. 601's, at full range.
    full_range = image.reformat(format="rgb24").reformat(format="yuvj420p", dst_colorspace="ITU601")
    return b"".join(map(bytes, [*codec.encode(full_range), *codec.encode(None)]))


def _push_image(graph: Graph, image: av.VideoFrame, time: float) -> None:
    image.pts, image.time_base = round(time / _MICROSECOND), _MICROSECOND
    graph.vpush(image)


def _drain_graph(graph: Graph, pending: deque[Frame]) -> Iterator[tuple[Frame, av.VideoFrame]]:
    while pending:
        try:
            image = graph.vpull()
        except av.BlockingIOError, av.EOFError:
            return
        yield pending.popleft(), image


def _build_graph(frame: Frame, options: RenderOptions) -> Graph:
    image, quarter_turns = frame.decoded, count_quarter_turns(frame.decoded)
    width, height = _get_scaled_size(frame.display_size, options.size, tolerance=2)
    color_options = {"out_color_matrix": "bt709"}
    if is_wide_gamut(image):
        tone_mapping = {"out_primaries": "bt709", "out_transfer": "bt709", "intent": "perceptual"}
        color_options = {} if options.keep_hdr else color_options | tone_mapping
    scaled_width, scaled_height = map(
        str, (height, width) if quarter_turns % 2 else (width, height)
    )
    deinterlaces = options.moves and not image.format.has_palette
    filters: list[FilterSpec] = [
        *[("bwdif", {"mode": "send_frame", "deint": "interlaced"})] * deinterlaces,
        *(_COMPOSITE_OVER_BLACK if has_alpha(image) else []),
        ("scale", {"w": scaled_width, "h": scaled_height, "out_range": "tv", **color_options}),
        ("format", {"pix_fmts": options.pixel_format}),
        *_ROTATION_FILTERS.get(quarter_turns, []),
    ]
    return _link_filters(image, filters, options)[0]


def _build_crop_graph(
    image: av.VideoFrame, crop_size: Size, options: RenderOptions
) -> tuple[Graph, FilterContext]:
    # The crop's size is rounded to source pixels, each of which covers several output pixels.
    tolerance = 2 + 2 * max(options.size) / min(crop_size)
    width, height = map(str, _get_scaled_size(crop_size, options.size, tolerance))
    filters: list[FilterSpec] = [
        ("crop", {"w": str(crop_size[0]), "h": str(crop_size[1]), "exact": "1"}),
        ("scale", {"w": width, "h": height, "flags": "bicubic"}),
        ("format", {"pix_fmts": options.pixel_format}),
    ]
    graph, nodes = _link_filters(image, filters, options)
    return graph, nodes[1]


def _get_scaled_size(size: Size, bounds: Size, tolerance: float) -> Size:
    """Stretch by up to `tolerance` pixels, so that a rounding error is not padded."""
    fitted = fit_size(size, bounds)
    return bounds if max(bounds[0] - fitted[0], bounds[1] - fitted[1]) <= tolerance else fitted


def _link_filters(
    image: av.VideoFrame, filters: Sequence[FilterSpec], options: RenderOptions
) -> tuple[Graph, list[FilterContext]]:
    """Return a graph that applies `filters` to frames like `image`, then pads and captions them."""
    buffer_options = {
        "video_size": f"{image.width}x{image.height}",
        "pix_fmt": image.format.name,
        "time_base": str(_MICROSECOND),
        "colorspace": str(image.colorspace),
        "range": str(image.color_range),
    }
    chain: list[FilterSpec] = [
        ("buffer", buffer_options),
        *filters,
        ("pad", {"w": str(options.size[0]), "h": str(options.size[1]), "x": "-1", "y": "-1"}),
        ("setsar", {"sar": "1"}),
        ("sidedata", {"mode": "delete"}),  # or its rotation would be applied twice
    ]
    for ass_file in filter(None, (options.captions, options.overlay)):
        chain.append(("ass", dict(zip(("filename", "fontsdir"), map(str, ass_file), strict=True))))
    graph = Graph()
    nodes = [graph.add(name, **arguments) for name, arguments in [*chain, ("buffersink", {})]]
    graph.link_nodes(*nodes).configure()
    return graph, nodes
