"""Opening media files, with FFmpeg's protocols and demuxers restricted to the file itself."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.media.dvd import ConcatenatedFiles, find_continuation_parts

# Playlists and scripts (concat, hls, dash) are excluded: they reference other files and URLs.
_ALLOWED_FORMATS = (
    "mov,matroska,mxf,mpegts,mpeg,mpegvideo,avi,asf,flv,ogg,dv,gxf,wtv,rm,nut,yuv4mpegpipe,ivf,"
    "h264,hevc,wav,w64,aiff,caf,flac,mp3,aac,ac3,eac3,dts"
)


@contextmanager
def open_media(path: Path, device_type: str | None = None) -> Iterator[InputContainer]:
    """Open `path` for reading, and convert FFmpeg's errors to `MediaError`. With `device_type`,
    video is decoded on that hardware or not at all."""
    try:
        if not stat.S_ISREG((file_stat := path.stat()).st_mode):
            raise MediaError("it is not a regular file")
        if file_stat.st_size == 0:
            raise MediaError("the file is empty")
        parts = find_continuation_parts(path)
        container = av.open(
            ConcatenatedFiles([path, *parts]) if parts else f"file:{path.absolute()}",
            "r",
            container_options={"protocol_whitelist": "file", "format_whitelist": _ALLOWED_FORMATS},
            hwaccel=HWAccel(device_type, allow_software_fallback=False) if device_type else None,
        )
    except RuntimeError as error:
        raise MediaError(f"the {device_type} decoder does not support it") from error
    except OSError as error:
        raise MediaError(error.strerror) from error
    except av.FFmpegError as error:
        raise MediaError("not a media file, or its header or index is missing") from error
    with container:
        try:
            yield container
        except av.FFmpegError as error:
            raise MediaError(f"decoding failed: {error.strerror}") from error


def find_tag(container: InputContainer, name: str) -> str | None:
    """Return the container's tag with this lowercase `name`, or else the first stream's."""
    tags = (container.metadata, *(stream.metadata for stream in container.streams))
    return next((value for tag in tags for key, value in tag.items() if key.lower() == name), None)
