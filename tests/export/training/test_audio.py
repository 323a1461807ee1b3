import pytest
from click.testing import CliRunner
from media_files import samples_of, tone, write_media

from funnyscenes_export.checkpoints import Checkpoint
from funnyscenes_export.cli import main
from funnyscenes_export.spec import run_model
from funnyscenes_export.specs import fill_slots


def export(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_sound_head_retrains_from_labelled_clips(sample, pack_directory, tmp_path):
    clips = {"speech": samples_of(sample)[:80_000], "music": tone(2, 0), "laugh": tone(1, 0, 400)}
    rows = ["file,label,group,split"]
    for label, sound in clips.items():
        write_media(tmp_path / f"{label}.flac", sound=sound, codec="flac")
        rows.append(f"{label}.flac,{label},{label},train")
    (tmp_path / "manifest.csv").write_text("\n".join([*rows, "absent.flac,cry,cry,test"]))
    export(
        "train",
        "sound",
        tmp_path,
        "--out",
        tmp_path,
        "--steps",
        1,
        "--mixes",
        3,
        "--models",
        pack_directory,
    )
    encoder, head = fill_slots(tmp_path)["voice"]
    assert head.trained_on == {encoder.name: encoder.source}
    assert head.source == Checkpoint(tmp_path / "sound.safetensors").source
    assert head.model().reduce[0].num_batches_tracked == 1


@pytest.mark.parametrize(("model", "slot"), [("resnet", "laughter"), ("panns", "second_distress")])
def test_the_papers_sound_models_train_and_take_their_slots(tmp_path, model, slot):
    rows = ["file,label,group,split"]
    for label, hertz in (("laugh", 500), ("cry", 900), ("speech", 200), ("music", 300)):
        write_media(tmp_path / f"{label}.flac", sound=tone(2, 0, hertz), codec="flac")
        rows.append(f"{label}.flac,{label},{label},train")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    export("train", "sound", tmp_path, "--model", model, "--steps", 2, "--out", tmp_path / "made")
    (blueprint,) = fill_slots(tmp_path / "made")[slot]
    assert blueprint.source == Checkpoint(next((tmp_path / "made").iterdir())).source
    curve = run_model(blueprint.model(), blueprint.example_inputs()[0])[
        slot.removeprefix("second_")
    ]
    assert 0 < curve.min() < curve.max() < 1
