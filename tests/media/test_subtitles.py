from fractions import Fraction

import pytest
from media_files import panning, write_media
from scenarios import SCC

from funnyscenes_edge.core.errors import MediaError
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.media.listing import DirectoryListing
from funnyscenes_edge.media.sidecars import find_sidecars
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.media.subtitle_tracks import find_subtitle_tracks
from funnyscenes_edge.media.subtitles import read_subtitles

NTSC = Fraction(30000, 1001)
SRT = "1\n00:00:01,000 --> 00:00:02,500\n{}\n\n2\n00:00:03,000 --> 00:00:04,000\n{}\n"


FRENCH = "Où est passé le gâteau d’anniversaire ?", "Le chien l’a déjà mangé, désolé."


RUSSIAN = "Куда делся праздничный торт?", "Собака уже всё съела, извини."


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("texts", "encoding"),
    [
        (FRENCH, "utf-8"),
        (FRENCH, "utf-8-sig"),
        (FRENCH, "utf-16"),
        (FRENCH, "cp1252"),
        (RUSSIAN, "cp1251"),
    ],
)
def test_srt_in_any_encoding_and_line_ending(tmp_path, texts, encoding, newline):
    (tmp_path / "a.srt").write_text(SRT.format(*texts), encoding=encoding, newline=newline)
    assert read_subtitles(tmp_path / "a.srt") == [Line(1, 2.5, texts[0]), Line(3, 4, texts[1])]


def test_webvtt_notes_names_and_tags_are_not_dialogue(tmp_path):
    (tmp_path / "a.vtt").write_text(
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Jo>Fish &amp; chips?\n\nNOTE check this\n\n"
        "reply\n00:03.000 --> 00:04.000\n<i>Just</i> the fish.\n"
    )
    assert [cue.text for cue in read_subtitles(tmp_path / "a.vtt")] == [
        "Fish & chips?",
        "Just the fish.",
    ]


def test_prose_is_not_taken_for_subtitles(tmp_path):
    (tmp_path / "a.srt").write_text("Subtitles to follow.\n")
    with pytest.raises(MediaError, match="holds no"):
        read_subtitles(tmp_path / "a.srt")


def test_only_full_sidecars_of_the_title_are_found(tmp_path):
    title = write_media(tmp_path / "Heist.mp4", panning(3))
    expected = {
        "Heist.srt": None,
        "heist.RU.SRT": "ru",
        "Heist.eng.sdh.vtt": "en",
        "Heist.mp4.pt-BR.ass": "pt",
        "Heist_French.srt": "fr",
        "Heist.hi.srt": "hi",
        "Heist.en.hi.srt": "en",
    }
    for name in [*expected, "Heist.en.forced.srt", "Heist 2.srt", "Heists.srt", "Heist.2.en.srt"]:
        (tmp_path / name).touch()
    assert {
        track.path.name: track.language for track in find_subtitle_tracks(probe_media(title))
    } == expected


def test_a_sidecar_of_a_title_with_a_longer_name_is_left_to_it(tmp_path):
    title = write_media(tmp_path / "Heist.mp4", panning(3))
    for name in ("Heist_fr.mp4", "Heist_fr.srt"):
        (tmp_path / name).touch()
    assert find_subtitle_tracks(probe_media(title)) == []


STL_HEADER = b"850STL25.0110009".ljust(1024)


def make_stl_block(hour, start, end, text, extension=0xFF, is_comment=False):
    times = [hour, 0, start, 0, hour, 0, end, 12]
    return bytes([0, 0, 0, extension, 0, *times, 20, 2, is_comment]) + text.ljust(112, b"\x8f")


ITT = """<?xml version="1.0" encoding="UTF-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter" xml:lang="en"
    ttp:timeBase="smpte" ttp:frameRate="25" ttp:frameRateMultiplier="1 1" ttp:dropMode="nonDrop">
<body><div><p begin="{0}:00:01:00" end="{0}:00:02:12">Hi <span>there</span></p></div></body></tt>"""


@pytest.mark.parametrize(("hour", "timecode"), [(0, None), (10, None), (10, "10:00:00:00")])
@pytest.mark.parametrize("suffix", [".stl", ".itt", ".scc"])
def test_broadcast_subtitles_count_from_the_masters_timecode(tmp_path, suffix, hour, timecode):
    source = probe_media(write_media(tmp_path / "a.mov", panning(100), timecode=timecode))
    texts = {".itt": ITT.format(f"{hour:02}").encode(), ".scc": SCC.format(f"{hour:02}").encode()}
    (tmp_path / f"a{suffix}").write_bytes(
        texts.get(suffix) or STL_HEADER + make_stl_block(hour, 1, 2, b"Hi there")
    )
    ((cue,),) = [track.read(source) for track in find_subtitle_tracks(source)]
    assert cue.text == "Hi there"
    assert (cue.start, cue.end) == pytest.approx((1, 2.48), abs=0.09)


@pytest.mark.parametrize("timecode", [None, "01:00:00:00", "01:00:00;00"])
@pytest.mark.parametrize("separator", [":", ";"])
def test_a_timecode_hour_has_the_length_that_the_subtitles_give_it(tmp_path, timecode, separator):
    path = write_media(tmp_path / "a.mov", panning(120), rate=NTSC, timecode=timecode)
    (tmp_path / "a.scc").write_text(SCC.format("01").replace(";", separator))
    (cue,) = read_first_track(path)
    assert (cue.start, cue.end) == pytest.approx((0.93, 2.47), abs=0.04)


def test_stl_keeps_nested_cues_and_the_spaces_between_words(tmp_path):
    blocks = [
        make_stl_block(0, 1, 9, b"\x0d\x0b\x0bKeep\x03\x1dwalking,  Ren\xc2ee.\x8a\x8aNow."),
        make_stl_block(0, 3, 5, b"Where ", extension=0),
        make_stl_block(0, 3, 5, b"to?"),
        make_stl_block(0, 6, 8, b"Check this line.", is_comment=True),
    ]
    (tmp_path / "a.stl").write_bytes(STL_HEADER + b"".join(blocks))
    assert read_subtitles(tmp_path / "a.stl") == [
        Line(1, 9.48, "Keep walking, Renée.\nNow."),
        Line(3, 5.48, "Where to?"),
    ]


HELLO = [Line(61, 62, "Hello\nthere."), Line(63, 64, "42")]
TTML = '<tt xmlns="http://www.w3.org/ns/ttml"><body>{}</body></tt>'
DOCUMENTS = {
    "short timestamps": "1\n1:01 --> 1:02\nHello<br>there.\n\n2\n0:1:03,0 --> 0:1:04,0\n42\n",
    "no blank lines": "1\n00:01:01,000 --> 00:01:02,000\n{\\an8}Hello\nthere.\n2\n"
    "00:01:03,000 --> 00:01:04,000 X1:1\n42\n",
    "no cue numbers": "00:01:01,000 --> 00:01:02,000\nHello\n\nthere.\n\n"
    "00:01:03,000 --> 00:01:04,000\n42\n",
    "webvtt styles": "WEBVTT\n\nSTYLE\n::cue { color: red }\n\nodd block\n\n"
    "01:01.000 --> 01:02.000\nHello\nthere.\n\n7\n01:03.000 --> 01:04.000 line:0\n42\n",
    "sbv": "0:01:01.000,0:01:02.000\nHello\nthere.\n\n0:01:03.000,0:01:04.000\n42\n",
    "microdvd": "{1}{1}25\n{1525}{1550}Hello|there.\n{1575}{1600}42\n",
    "ttml relative": TTML.format(
        '<div begin="60s"><p begin="1s" end="2s">Hello<br/><span>there.</span></p>'
        '<p><span begin="3s" end="4s">42</span></p></div>'
    ),
    "ttml absolute": TTML.format(
        '<div begin="1:01" end="1:04"><p begin="61.0" end="1:02">Hello<br/>there.</p>'
        '<p begin="1:03" end="1:04">42</p></div>'
    ),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_text_formats_keep_every_cue(tmp_path, name):
    (tmp_path / "a.sub").write_text(DOCUMENTS[name])
    assert read_subtitles(tmp_path / "a.sub") == HELLO


def test_utf8_is_detected_when_the_first_accent_is_late(tmp_path):
    (tmp_path / "a.srt").write_text(SRT.format("word " * 50_000, "Café"), encoding="utf-8")
    assert read_subtitles(tmp_path / "a.srt")[1].text == "Café"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Subs/Heist.en.srt", "Subs/Other.en.srt"], ["Subs/Heist.en.srt"]),
        (["subs/heist/2_English.srt", "subs/Other/2_English.srt"], ["subs/heist/2_English.srt"]),
        (["Subtitles/English.srt", "Subtitles/English (forced).srt"], ["Subtitles/English.srt"]),
        (["Subs/English.srt", "Other.mp4"], []),
        (["French.srt", "notes.srt"], ["French.srt"]),
        (["Heist - English (SDH).srt", "Heist.en-forced.srt"], ["Heist - English (SDH).srt"]),
        (
            ["Heist.en.2.smi", "Heist_track3_[eng].ass"],
            ["Heist.en.2.smi", "Heist_track3_[eng].ass"],
        ),
        (["Heist.xml", "Heist.captions.srt", "Heist_captions.scc"], ["Heist_captions.scc"]),
    ],
)
def test_sidecars_are_found_in_the_usual_layouts(tmp_path, names, expected):
    for name in ["Heist.mp4", *names]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    sidecars = find_sidecars(tmp_path / "Heist.mp4", DirectoryListing(tmp_path))
    assert [file.path.relative_to(tmp_path).as_posix() for file in sidecars] == expected


def read_first_track(path):
    source = probe_media(path)
    return find_subtitle_tracks(source)[0].read(source)


def test_bitmap_subtitles_are_reported(tmp_path):
    source = probe_media(write_media(tmp_path / "a.mp4", panning(3)))
    (tmp_path / "a.en.sup").write_bytes(b"PG")
    with pytest.raises(MediaError, match="pictures"):
        find_subtitle_tracks(source)[0].read(source)
