import json

import pytest
from media_files import funny_title, panning, sketch_cues, write_media

from funnyscenes_edge.analysis.video.metrics import MatchCounts, match_cuts
from funnyscenes_export.sample import iter_sample_shots


def test_a_cut_must_be_exact_and_a_transition_counts_once():
    labelled = [range(10, 11), range(20, 21), range(30, 40)]
    assert match_cuts([10, 21, 32, 38], labelled) == MatchCounts(
        labelled=3, found=4, missed=1, false=2
    )


def test_eval_finds_the_labels_in_a_directory_and_counts_errors(cli, tmp_path):
    write_media(tmp_path / "a.mp4", panning(150, [50, 100]))
    write_media(tmp_path / "unlabelled.mp4", panning(5))
    (tmp_path / "a.shots.csv").write_text("first_frame,last_frame\n0,49\n50,119\n120,149\n")
    result = json.loads(cli("eval", tmp_path, "--json").stdout)
    assert result["shots"] == {"labelled": 2, "found": 2, "missed": 1, "false": 1, "f1": 0.5}


def test_eval_scores_scenes_from_a_named_file(cli, sample, tmp_path):
    change = [shot.first_frame for shot in iter_sample_shots() if shot.turn == 0][1]
    (tmp_path / "mine.csv").write_text(f"first_frame,last_frame\n0,{change}\n{change + 1},9000\n")
    scenes = json.loads(cli("eval", sample, "--scenes", tmp_path / "mine.csv", "--json").stdout)[
        "scenes"
    ]
    assert (scenes["f1"], scenes["average_precision"]) == (1, 1)


def test_eval_scores_laughter_distress_and_each_source_of_laugh_labels(cli, tmp_path):
    cues = [*sketch_cues(), (4.4, 5, "[laughter]"), (10.4, 11, "[laughter]"), (14, 15, "[sobs]")]
    path = funny_title(tmp_path / "a.mp4", cues=cues)
    (tmp_path / "a.laughter.csv").write_text("start,end\n4.4,5\n0:18.4,0:19\n")
    (tmp_path / "a.distress.csv").write_text("start;end\n14;16\n")
    result = json.loads(cli("eval", path, "--json").stdout)
    assert [result["laughter"][name] for name in ("missed", "false", "f1_by_time")] == [1, 1, 0.5]
    assert result["distress"]["f1_by_time"] == pytest.approx(2 / 3)
    assert (result["utterances by markers"]["f1"], result["utterances by detector"]["f1"]) == (
        0.5,
        0,
    )
    assert "mono" in result["utterances by peaks"]["declined"]
    assert result["humor"]["lines"] == 10
