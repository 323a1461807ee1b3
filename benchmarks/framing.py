"""Measures how often a 9:16 crop contains the speaker's whole face, beside a centre crop.

python benchmarks/framing.py DATA

framing.csv has the speaker's face in frames from the first 12 s of every second clip of DATA/live.
"""

import csv
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from funnyscenes_edge.core.geometry import Box
from funnyscenes_edge.core.intervals import Span
from funnyscenes_edge.core.settings import ASPECT_RATIOS
from funnyscenes_edge.delivery.reframing.crops import plan_crops
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.media.cropping import get_crop
from funnyscenes_edge.media.subtitles import read_subtitles
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.stages.renditions import shot_subjects

EXCERPT, FRAME_RATE = Span(0, 12), 24
RELATIVE_ASPECT = ASPECT_RATIOS["9:16"] / (16 / 9)
CENTER_CROP = Box.from_center(0.5, 0.5, RELATIVE_ASPECT, 1)
PIXEL = 1 / 360


def contains_face(crop, face):
    """Only the sides are compared, since a crop loses nothing but black bars above and below."""
    return crop.left - PIXEL <= face.left and face.right <= crop.right + PIXEL


def main(data_directory):
    models, counts = Models.open(), {"sitcoms": Counter(), "talks": Counter()}
    rows = csv.DictReader(Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines())
    for name, labels in groupby(rows, lambda row: row["clip"]):
        path = data_directory / "live" / f"{name}.mp4"
        runner = StageRunner(path, models)
        shots = runner.run(shot_subjects, EXCERPT, runner.source.duration)
        paths = plan_crops(shots, read_subtitles(path.with_suffix(".srt")), RELATIVE_ASPECT)
        for label in labels:
            crop = get_crop(paths, int(label["frame"]) / FRAME_RATE)
            face = Box(*(float(label[side]) for side in Box._fields))
            is_padded = abs(crop.width / crop.height / RELATIVE_ASPECT - 1) > 0.01
            counts["talks" if name.startswith("ted") else "sitcoms"].update(
                frames=1,
                reframed=int(contains_face(crop, face) and not is_padded),
                padded=int(is_padded),
                centered=int(contains_face(CENTER_CROP, face)),
            )
    for kind, count in (counts | {"all": sum(counts.values(), Counter())}).items():
        shares = (
            f"{key} {count[key]} ({count[key] / count['frames']:.1%})"
            for key in ("reframed", "padded", "centered")
        )
        print(f"{kind}: {count['frames']} frames, {', '.join(shares)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
