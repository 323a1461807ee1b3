import gzip
import json
import shutil

from click.testing import CliRunner
from constants import ROOT
from media_files import funny_title, sketch_cues

from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.inference.pack import Pack
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_export import hub, pack
from funnyscenes_export.architectures.projection import ProjectionHead
from funnyscenes_export.checkpoints import save_checkpoint
from funnyscenes_export.cli import main
from funnyscenes_export.sample import SKETCHES
from funnyscenes_export.spec import run_model
from funnyscenes_export.specs import fill_slots


def export(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def write_rows(path, rows):
    with gzip.open(path, "wt") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)


def score_sample(spec):
    """Score the news (row 0, seven lines) and the sketch (row 1, ten lines)."""
    inputs = spec.example_inputs()[0]
    return run_model(spec.model(), inputs)


def test_the_humor_model_retrains_from_laughter_and_leaves_the_flags_to_ours(tmp_path):
    rows = [
        {
            "id": str(laugh),
            "split": "train",
            "lines": [{"text": text, "laugh": laugh} for text in sketch.lines],
        }
        for laugh, sketch in enumerate(SKETCHES)
    ]
    write_rows(tmp_path / "studio.jsonl.gz", rows)
    export("train", "humor", tmp_path, "--out", tmp_path, "--steps", 12)
    slots = fill_slots(tmp_path)
    scores = score_sample(slots["humor"][0])["punchline"]
    assert scores[1, :10].min() > scores[0, :7].max()
    assert slots["flags"][0].source == fill_slots()["flags"][0].source != slots["humor"][0].source


def test_the_multilingual_model_learns_ratings_and_flags(tmp_path):
    row = {"title": "a", "split": "train", "lang": "de", "punchlines": []}
    rows = [
        row | {"lines": SKETCHES[0].lines, "rating": 0, "flags": "v"},
        row | {"lines": SKETCHES[1].lines, "rating": 3, "flags": ""},
    ]
    write_rows(tmp_path / "rated.jsonl.gz", rows)
    export("train", "humor", tmp_path, "--multilingual", "--out", tmp_path, "--steps", 12)
    (spec,) = fill_slots(tmp_path)["multilingual_flags"]
    scores = score_sample(spec)
    assert (spec.name, spec.options()["languages"]) == ("multilingual_humor", ["de"])
    assert scores["funny"][1, :10].mean() > scores["funny"][0, :7].mean()
    assert scores["violence"][1, :10].mean() < scores["violence"][0, :7].mean()


def test_a_humor_checkpoint_of_release_0_1_loads_and_trains_further(tmp_path):
    released = ROOT / "weights/colbert/humor.safetensors"
    lines = [{"text": text, "laugh": 1} for text in SKETCHES[1].lines]
    write_rows(tmp_path / "studio.jsonl.gz", [{"id": "a", "split": "train", "lines": lines}])
    export("train", "humor", tmp_path, "--out", tmp_path, "--steps", 1, "--start-from", released)
    slots = fill_slots(tmp_path)
    scores = score_sample(slots["humor"][0])["funny"]
    assert scores[1].mean() > scores[0].mean()
    assert slots["shot_text"][0].source == slots["humor"][0].source


def test_a_head_trained_under_release_0_1_gets_that_releases_encoder(tmp_path):
    source = f"{hub.MINILM.source} + humor.safetensors@c10cee0f2869"
    notes = {"shape": {"widths": {"text": 768}}, "encoders": {"text": source}}
    save_checkpoint(ProjectionHead({"text": 768}), tmp_path / "punchline.safetensors", notes)
    slots = fill_slots(tmp_path)
    assert slots["punchline"][0].trained_on == {"shot_text": source}
    assert slots["shot_text"][0].source == source != fill_slots()["shot_text"][0].source


def test_a_studio_teaches_a_head_its_own_material_without_labels(models, pack_directory, tmp_path):
    """In these shows the audience laughs at every line about a river, and at nothing else."""
    dull, cues = SKETCHES[1].lines, []
    for number in range(34):
        text = f"The river rose {number} metres." if number % 3 == 0 else dull[number % len(dull)]
        cues.append((1.2 * number, 1.2 * number + 0.3, text))
        cues += [(1.2 * number + 0.4, 1.2 * number + 1, "[laughter]")] * (number % 3 == 0)
    show = funny_title(tmp_path / "shows/a.mp4", 42, cues=cues)
    face = "\n".join(f"{frame}, {frame / 5}, 1, {frame % 7}, {frame % 3}" for frame in range(365))
    show.with_suffix(".openface.csv").write_text(
        f"frame, timestamp, success, gaze_0_x, AU12_r\n{face}"
    )
    export(
        "dataset",
        show.parent,
        "--out",
        tmp_path / "set",
        "--video-model",
        "xclip",
        "--models",
        pack_directory,
    )
    first = json.loads((tmp_path / "set/examples.jsonl").read_bytes().splitlines()[2])
    assert (len(first["context"]), first["target"]["start"], first["laugh"]) == (4, 7.2, 1)
    table = export(
        "train",
        "punchline",
        tmp_path / "set",
        "--no-bert",
        "--keep",
        "text+video",
        "--out",
        tmp_path / "made",
    )
    assert "projection: text + video + face" in table

    head = pack.build_graph(
        fill_slots(tmp_path / "made")["punchline"][0], tmp_path / "work", ["int8"]
    )
    folder = shutil.copytree(pack_directory, tmp_path / "pack")
    shutil.copy(next((tmp_path / "work").rglob(head.files["int8"].name)), folder)
    slots, graphs = (
        {**models.pack.slots, "punchline": ["punchline"]},
        {**models.pack.graphs, "punchline": head},
    )
    (taught := Pack(folder, slots, graphs)).check()
    unseen = funny_title(
        tmp_path / "b.mp4", cues=sketch_cues(lines=[*dull[:5], "The river rose again.", *dull[5:9]])
    )
    before, after = (
        scan_title(StageRunner(unseen, one))[0].scenes[0].best_line.text
        for one in (models, Models(taught, models.device))
    )
    assert ("river" in before, "river" in after) == (False, True)
