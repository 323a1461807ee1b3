"""Decoder availability in PyAV's bundled FFmpeg."""

import av

_COMMON_CODECS = {
    "video": "h264 hevc av1 vp9 vp8 prores dnxhd mpeg2video mpeg4 jpeg2000 cfhd vc1 dvvideo",
    "audio": "aac ac3 eac3 dca truehd flac opus vorbis mp3 mp2 pcm_s24le",
    "subtitles": "subrip ass webvtt mov_text",
}


def describe_codec_support() -> list[str]:
    lines = [f"PyAV {av.__version__}, FFmpeg {av.ffmpeg_version_info}"]
    for media_type, names in _COMMON_CODECS.items():
        labels = (name if _has_decoder(name) else f"(no {name})" for name in names.split())
        lines.append(f"{media_type}: {' '.join(labels)}")
    return lines


def _has_decoder(name: str) -> bool:
    try:
        av.Codec(name, "r")
    except ValueError:
        return False
    return True
