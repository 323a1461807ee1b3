"""Titles that consist of several files."""

import av
import numpy as np
import pytest
from media_files import RATE, find_tone_start, panning, tone, write_media, write_tracks

from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.audio import read_audio, read_stereo
from funnyscenes_edge.media.decoding import DamageLog
from funnyscenes_edge.media.frames import read_frames
from funnyscenes_edge.media.source import probe_media
from funnyscenes_edge.storage.discovery import find_titles

ASSET_MAP = """<AssetMap xmlns="http://www.smpte-ra.org/schemas/429-9/2007/AM"><AssetList>
<Asset><Id>urn:uuid:0</Id><ChunkList><Chunk><Path>cpl.xml</Path></Chunk></ChunkList></Asset>
<Asset><Id>urn:uuid:1</Id><ChunkList><Chunk><Path>one.mxf</Path></Chunk></ChunkList></Asset>
<Asset><Id>urn:uuid:2</Id><ChunkList><Chunk><Path>two.mxf</Path></Chunk></ChunkList></Asset>
</AssetList></AssetMap>"""
DCP_PLAYLIST = """<CompositionPlaylist xmlns="urn:test"><ReelList><Reel><AssetList>
<MainPicture><Id>urn:uuid:1</Id><EditRate>25 1</EditRate><Duration>100</Duration></MainPicture>
<MainSound><Id>urn:uuid:2</Id><EditRate>25 1</EditRate><IntrinsicDuration>150</IntrinsicDuration>
<EntryPoint>50</EntryPoint></MainSound></AssetList></Reel></ReelList></CompositionPlaylist>"""
IMF_PLAYLIST = """<CompositionPlaylist xmlns="urn:test"><EditRate>25 1</EditRate>
<SegmentList><Segment><SequenceList><MainImageSequence><ResourceList><Resource><Id>urn:uuid:8</Id>
<IntrinsicDuration>100</IntrinsicDuration><TrackFileId>urn:uuid:1</TrackFileId></Resource>
</ResourceList></MainImageSequence><MainAudioSequence><ResourceList><Resource><Id>urn:uuid:9</Id>
<EditRate>48000 1</EditRate><EntryPoint>96000</EntryPoint><SourceDuration>192000</SourceDuration>
<TrackFileId>urn:uuid:2</TrackFileId></Resource></ResourceList></MainAudioSequence>
</SequenceList></Segment></SegmentList></CompositionPlaylist>"""


def write_op_atom(path, samples=None):
    tracks, frames = ([], panning(100)) if samples is None else ([samples], None)
    return write_tracks(path, tracks, frames, muxer="mxf_opatom")


@pytest.mark.parametrize(
    ("video_name", "audio_name"),
    [("a.mov", "a.wav"), ("a.mov", "A_Stereo Mix.WAV"), ("a_video.mov", "a_audio.wav")],
)
def test_a_mix_beside_a_mute_video_is_its_audio(tmp_path, video_name, audio_name):
    video = write_media(tmp_path / video_name, panning(100))
    (before,) = find_titles([tmp_path])
    write_tracks(tmp_path / audio_name, [tone(4, at=1)], muxer="wav")
    assert find_tone_start(video) == pytest.approx(1, abs=0.002)
    assert find_titles([tmp_path]) != [before]


@pytest.mark.parametrize(("name", "seconds"), [("a.wav", 9), ("ab.wav", 4), ("a 2.wav", 4)])
def test_audio_of_another_length_or_title_is_not_used(tmp_path, name, seconds):
    video = write_media(tmp_path / "a.mov", panning(100))
    (tmp_path / "a 2.mov").touch()
    write_tracks(tmp_path / name, [tone(seconds, at=1)])
    assert probe_media(video).audio_tracks == ()


def test_a_broadcast_wave_is_aligned_by_its_timecode(tmp_path):
    video = write_media(tmp_path / "a.mov", panning(100), timecode="01:00:00:00")
    wave = write_tracks(tmp_path / "a.wav", [tone(7, at=3)])
    bext = bytes(338) + (3598 * 48_000).to_bytes(8, "little") + bytes(256)
    data = wave.read_bytes()
    wave.write_bytes(data[:12] + b"bext" + len(bext).to_bytes(4, "little") + bext + data[12:])
    assert find_tone_start(video) == pytest.approx(1, abs=0.002)


def test_op_atom_files_are_paired_by_name(tmp_path):
    video = write_op_atom(tmp_path / "TakeV01.mxf")
    for name, time in [("TakeA01.mxf", 1), ("TakeA02.mxf", 2), ("OtherA01.mxf", 0)]:
        write_op_atom(tmp_path / name, tone(4, at=time))
    stereo = read_stereo(probe_media(video), Span(0, 4), RATE)
    assert np.argmax(np.abs(stereo) > 0.1, axis=0) / RATE == pytest.approx([1, 2], abs=0.002)


def test_op_atom_files_are_paired_by_material_package(tmp_path):
    paths = [write_op_atom(tmp_path / "x.mxf"), write_op_atom(tmp_path / "y.mxf", tone(4, at=1))]
    assert probe_media(paths[0]).audio_tracks == ()
    package_ids = []
    for path in paths:
        with av.open(path) as container:
            package_ids.append(bytes.fromhex(container.metadata["material_package_umid"][2:]))
    (tmp_path / "z.mxf").write_bytes(paths[1].read_bytes().replace(*reversed(package_ids)))
    assert probe_media(paths[0]).companion_files == [tmp_path / "z.mxf"]


@pytest.mark.parametrize("playlist", [DCP_PLAYLIST, IMF_PLAYLIST], ids=["dcp", "imf"])
@pytest.mark.parametrize(("audio_seconds", "missing_seconds"), [(6, 0), (4, 2)])
def test_a_playlist_pairs_track_files(tmp_path, playlist, audio_seconds, missing_seconds):
    (tmp_path / "ASSETMAP.xml").write_text(ASSET_MAP)
    (tmp_path / "cpl.xml").write_text(playlist)
    video, damage = write_op_atom(tmp_path / "one.mxf"), DamageLog()
    write_op_atom(tmp_path / "two.mxf", tone(audio_seconds, at=3))
    assert find_tone_start(video) == pytest.approx(1, abs=0.002)
    list(read_audio(probe_media(video), damage))
    assert sum(span.duration for span in damage.spans) == pytest.approx(missing_seconds, abs=0.05)


def test_vob_parts_are_one_title(tmp_path):
    whole = write_tracks(tmp_path / "a.vob", [tone(6, at=5)], panning(150), "ac3", muxer="dvd")
    data, disc = whole.read_bytes(), tmp_path / "VIDEO_TS"
    disc.mkdir()
    size = len(data) // 6144 * 2048
    for number, part in enumerate([data[:size], data[size : 2 * size], data[2 * size :]], 1):
        (disc / f"VTS_01_{number}.VOB").write_bytes(part)
    (title,) = find_titles([disc])
    damage = DamageLog()
    assert len(list(read_frames(probe_media(title.path), damage))) == 150
    assert not damage.spans
    assert find_tone_start(title.path) == find_tone_start(whole) == pytest.approx(5, abs=0.02)
