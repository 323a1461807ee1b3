"""Accuracy of scene boundaries and clip cut points, and the effect of paper A's training.

python benchmarks/scenes.py DATA WORK [folds] [episodes] [paper] [text]
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
from episodes import RATE, write_episodes

from funnyscenes_edge.analysis.text.humor import embed_texts
from funnyscenes_edge.analysis.text.utterances import extract_speech
from funnyscenes_edge.analysis.video.scenes import group_scenes
from funnyscenes_edge.core.cache import StageCache
from funnyscenes_edge.core.settings import Settings
from funnyscenes_edge.formats.labels import read_boundaries
from funnyscenes_edge.inference.models import Models
from funnyscenes_edge.pipeline.runner import StageRunner
from funnyscenes_edge.pipeline.scan import scan_title
from funnyscenes_edge.pipeline.stages import dialogue, video
from funnyscenes_export.specs import fill_slots
from funnyscenes_export.training import dino
from funnyscenes_export.training.films import Film, load_films
from funnyscenes_export.training.loop import TrainingRun
from funnyscenes_export.training.shot_features import write_features
from funnyscenes_export.training.similarity_mlp import (
    build_examples,
    build_montages,
    compute_average_precision,
    fit_boundary,
)
from funnyscenes_export.training.window_mlp import train_window_mlp

SMALL_MLP = (512, 256, 64)


def compute_mean_ap(model, films):
    return np.mean([compute_average_precision(model, film) for film in films])


def evaluate_folds(data_directory, work_directory):
    """Leave one film out, over the OVSD films that have both hues and VGG19 features."""
    films, _ = load_films(data_directory / "scenes")
    rng = np.random.default_rng(0)
    film_examples = [build_examples(film, rng) for film in films]
    films_by_name = {film.name: film for film in reversed(films)}
    scores = []
    for path in sorted((data_directory / "scenes" / "ovsd").glob("*.npz")):
        if path.stem in films_by_name:
            training_examples = [
                examples
                for examples, film in zip(film_examples, films, strict=True)
                if film.name != path.stem
            ]
            montages = build_montages([film for film in films if film.name != path.stem], rng)
            training_examples += [build_examples(montage, rng) for montage in montages]
            model = fit_boundary(
                training_examples, TrainingRun(work_directory / "fold.safetensors", 1200)
            )
            scores.append(compute_average_precision(model, films_by_name[path.stem]))
    print(f"OVSD, leave one film out, {len(scores)} films: AP {np.mean(scores):.3f}")


def evaluate_episodes(data_directory, work_directory):
    models, false_positives = Models.open(), []
    labelled_count = hit_count = cut_count = mid_cue_count = 0
    for episode in write_episodes(data_directory / "live", work_directory / "episodes"):
        runner = StageRunner(episode, models, cache=(cache := StageCache()))
        shots = runner.run(video.shot_features, None).shots
        lines = runner.run(dialogue.dialogue).lines
        labelled = {
            transition.start for transition in read_boundaries(episode.with_suffix(".scenes.csv"))
        }
        predicted = {
            scene.first_frame
            for scene in group_scenes(shots, runner.run(video.scene_probabilities, None))[1:]
        }
        labelled_count += len(labelled)
        hit_count += len(labelled & predicted)
        false_positives += [f"{episode.stem}:{frame}" for frame in sorted(predicted - labelled)]
        for max_length in (120, 15):
            for clip in scan_title(
                StageRunner(episode, models, Settings(top=100, max_length=max_length), cache)
            )[0].scenes:
                for cut_time in (clip.start, clip.end):
                    cut_count += 1
                    mid_cue_count += any(
                        line.start + 1 / RATE < cut_time < line.end - 1 / RATE for line in lines
                    )
    print(
        f"joins found: {hit_count} of {labelled_count}; "
        f"other scene boundaries: {len(false_positives)} {false_positives}"
    )
    print(f"clip edges inside a subtitle cue: {mid_cue_count} of {cut_count}")


def evaluate_paper(data_directory, work_directory):
    """Trains on three of the episodes, and tests on the other two."""
    write_episodes(data_directory / "live", work_directory / "episodes")
    write_features(
        [work_directory / "episodes"],
        work_directory / "features",
        Models.open(),
        view_count=1,
        seed=0,
    )
    films, test_films = load_films(work_directory / "features", ["episode3", "episode4"])
    bundled_model = fill_slots()["boundary"][0].model()
    run = TrainingRun(work_directory / "model.safetensors", 150)

    def report(label, evaluated):
        nmi, mean_ap = dino.compute_scene_nmi(evaluated), compute_mean_ap(bundled_model, evaluated)
        print(f"{label}: NMI {nmi:.3f}, AP {mean_ap:.3f}")

    report("X-CLIP alone", test_films)
    for mining in (*dino.UNGUIDED_DISTANCES, "guided"):
        head = dino.train_dino(
            films, mining, TrainingRun(run.output, dino.count_training_steps(films))
        )
        trained, evaluated = (
            [dino.apply_head(head, film) for film in split] for split in (films, test_films)
        )
        report(f"DINO, {mining}", evaluated)
    for inputs in (["picture"], ["picture", "text"]):
        model = train_window_mlp(trained, inputs, run, hidden=SMALL_MLP)
        mean_ap = compute_mean_ap(model, evaluated)
        print(f"paper A's MLP on guided DINO, {' and '.join(inputs)}: AP {mean_ap:.3f}")


def evaluate_text(data_directory, work_directory):
    """Text only, treating each line as a shot: 30 training episodes and 10 test episodes."""
    with gzip.open(data_directory / "text" / "bbt_scenes.jsonl.gz", "rt", encoding="utf-8") as file:
        scripts = [json.loads(line)["scenes"] for line in file][::5][:40]
    graph, films = Models.open().get_graph("shot_text"), []
    for script in scripts:
        scenes = [
            [speech for line in scene[1:] if (speech := extract_speech(line))] for scene in script
        ]
        lines = [line for scene in scenes for line in scene]
        scene_starts = np.array(
            [index == 0 for scene in scenes for index in range(len(scene))], np.float32
        )
        features = {"text": embed_texts(lines, graph), "seconds": np.ones(len(lines))}
        films.append(Film("", features, scene_starts, np.zeros(0), {"text": graph.name}))
    model = train_window_mlp(
        films[:30], ["text"], TrainingRun(work_directory / "model.safetensors", 600), 4, SMALL_MLP
    )
    positive_rate = np.mean([film.opens_scene[1:].mean() for film in films[30:]])
    mean_ap = compute_mean_ap(model, films[30:])
    print(f"paper A's MLP on text alone: AP {mean_ap:.3f}; chance is {positive_rate:.3f}")


if __name__ == "__main__":
    benchmarks = {
        "folds": evaluate_folds,
        "episodes": evaluate_episodes,
        "paper": evaluate_paper,
        "text": evaluate_text,
    }
    for name in sys.argv[3:] or benchmarks:
        benchmarks[name](Path(sys.argv[1]), Path(sys.argv[2]))
