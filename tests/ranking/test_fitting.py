import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from media_files import results_in
from scenarios import write_taste
from scripted_library import load_all_scenes

from funnyscenes_edge.core.errors import InputError
from funnyscenes_edge.core.settings import Weights
from funnyscenes_edge.delivery.checks import open_catalog
from funnyscenes_edge.formats.preferences import read_profile
from funnyscenes_edge.ranking.fitting import compute_rank_metric
from funnyscenes_edge.storage.decisions import Change, record_decision
from funnyscenes_edge.storage.ratings import read_ratings, read_review_ratings


@pytest.mark.parametrize("column", ["rating", "rank"])
def test_fit_learns_the_curators_taste_however_the_table_is_saved(cli, tmp_path, column):
    plain = cli("fit", write_taste(tmp_path / "a.csv", column), "--out", tmp_path / "p.json")
    weights = read_profile(tmp_path / "p.json")
    assert weights.laughter_mean + weights.laughter_share < 0.15
    assert weights.time_constant <= 60
    assert all(name in plain.stdout for name in ("grid search", "linear", "logistic", "tree"))
    before, after = (
        float(plain.stdout.split(word)[0].split()[-1]) for word in (" before", " after")
    )
    assert after > before + 0.5
    german = write_taste(tmp_path / "b.csv", column, delimiter=";", mark=",")
    assert cli("fit", german, "--out", tmp_path / "p.json").stdout == plain.stdout


def test_too_few_ratings_are_told_how_many_are_needed(cli, tmp_path):
    done = cli("fit", write_taste(tmp_path / "a.csv", "rating", 12), "--out", tmp_path / "p.json")
    assert done.exit_code == 1
    assert "at least 20 are needed: rate 8 more" in done.stderr
    assert not (tmp_path / "p.json").exists()


def test_scenes_are_found_by_id_by_time_and_from_the_review(results, tmp_path):
    pick = next(one for one in load_all_scenes(results) if one.source.path.name == "a.mp4")
    record_decision(pick, Change(rating=3))
    label, minutes = pick.source.format_label(pick.scene.start), f"0:{pick.scene.start + 1:04.1f}"
    for text in (
        f"id,rating\n{pick.scene.id},2\n{pick.scene.id},4\n",
        f"Title\tStart\tRating\nA.MP4\t{label}\t3\n",
        f"file;start;rating\na;{minutes};3,0\n",
    ):
        (tmp_path / "a.csv").write_text(text)
        assert read_ratings(
            tmp_path / "a.csv", lambda: open_catalog(results)
        ) == read_review_ratings(open_catalog(results))
    (tmp_path / "a.csv").write_text("file,start,rating\nunknown.mp4,3,3\n")
    with pytest.raises(InputError, match="line 2: no scene"):
        read_ratings(tmp_path / "a.csv", lambda: open_catalog(results))


def test_a_profile_changes_the_scores_of_a_scan(cli, results, tmp_path):
    weights = Weights(0, 0, 0, 2, 60)._asdict()
    (tmp_path / "p.json").write_text(json.dumps({"format": 1, "weights": weights}))
    library = load_all_scenes(results)[0].source.path.parent
    assert cli("scan", library, "--out", results, "--profile", tmp_path / "p.json").exit_code == 0
    scenes = [scene for result in results_in(results).values() for scene in result["scenes"]]
    assert scenes
    assert all(scene["score"] == scene["signals"]["brevity"] for scene in scenes)


@given(st.permutations(range(12)))
def test_the_rank_metric_is_six_only_for_the_curators_own_tops(order):
    same_tops = all(set(order[:top]) == set(range(top)) for top in (3, 5, 10))
    assert (compute_rank_metric(range(12), order) == pytest.approx(6)) == same_tops


def test_the_rank_metric_by_hand():
    assert compute_rank_metric([7, 1], [1, 2, 3, 7]) == pytest.approx(2 / 3 + 4 / 5 + 4 / 10)
