"""The source's timecode as an ASS track, with one event for each frame."""

import pysubs2

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.results import SourceInfo
from funnyscenes_edge.media.rendering import Size

_FONT_SIZE_RATIO = 0.065  # of the shorter side
_OPAQUE_BOX = 3


def build_timecode_track(source: SourceInfo, span: Span, size: Size) -> pysubs2.SSAFile:
    """Events are in playback time, so a variable frame rate cannot make the timecode drift."""
    track, font_size = pysubs2.SSAFile(), _FONT_SIZE_RATIO * min(size)
    track.info |= {"PlayResX": str(size[0]), "PlayResY": str(size[1])}
    track.styles["Timecode"] = pysubs2.SSAStyle(
        "Roboto Medium",
        font_size,
        borderstyle=_OPAQUE_BOX,
        outline=font_size / 8,
        shadow=0,
        alignment=pysubs2.Alignment.TOP_CENTER,
        marginv=round(font_size / 2),
    )

    def to_milliseconds(frame: float) -> int:
        return max(0, round(1000 * (source.first_frame_at + frame / source.frame_rate)))

    # An event is centred on its frame's timestamp, since ASS rounds times to 10 ms.
    track.extend(
        pysubs2.SSAEvent(
            to_milliseconds(frame - 0.5),
            to_milliseconds(frame + 0.5),
            source.timecodes.format_label(frame),
            style="Timecode",
        )
        for frame in range(source.edit_frame(span.start), source.edit_frame(span.end) + 1)
    )
    return track
