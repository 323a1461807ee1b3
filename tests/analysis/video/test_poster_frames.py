from itertools import repeat

import numpy as np
from media_files import panning, write_media
from PIL import Image, ImageFilter

from funnyscenes_edge.analysis.video.poster_frames import rank_poster_frames
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.media.frames import read_frames_in
from funnyscenes_edge.media.source import probe_media


def test_sharp_lit_face_beats_blurred_dark_and_faceless_frames(models, sample, tmp_path):
    face = next(read_frames_in(probe_media(sample), Span(24, 25))).resize(640, 360)
    blurred = np.array(Image.fromarray(face).filter(ImageFilter.GaussianBlur(4)))
    texture = np.kron(next(panning(1)), np.ones((4, 4, 1), np.uint8))
    stills = [texture, blurred, face // 8, face, 0 * face]
    frames = (frame for still in stills for frame in repeat(still, 4))
    source = probe_media(write_media(tmp_path / "stills.mp4", frames, size=(640, 360)))
    span = Span(0, 20 / 25)
    ranked = rank_poster_frames(read_frames_in(source, span), span, models.get_graph("subjects"))
    assert [round(candidate.time * 25 / 4) for candidate in ranked[:3]] == [3, 1, 0]
    assert ranked[0].face
