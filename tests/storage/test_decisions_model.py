"""Random file operations, scans and decisions, against a model of what the curator has kept."""

import random
import shutil
from collections import Counter
from dataclasses import dataclass, field
from itertools import count, pairwise

import pytest
from scripted_library import CUE_SECONDS, CUE_STARTS, DURATION, load_all_scenes, read_title_number

from funnyscenes_edge.core.errors import StoreError
from funnyscenes_edge.storage.database import Database
from funnyscenes_edge.storage.decisions import Change
from funnyscenes_edge.storage.stage_cache import hash_content

STEP_COUNT = 70


@dataclass
class KeptRange:
    number: int
    start: float
    end: float
    overruled: set = field(default_factory=set)


class LibraryModel:
    def __init__(self, library, seed):
        self.library, self.random, self.counter = library, random.Random(seed), count()
        self.kept, self.words, self.numbers_by_content = [], (), {}
        self.exported_count = 0
        for _ in range(3):
            self.write_new_title(self.create_name())
        self.scan_all()

    def create_name(self):
        return f"{self.random.choice(['s1', 's2'])}/{next(self.counter)}.mp4"

    def list_files(self):
        media = self.library.media
        return sorted(path.relative_to(media).as_posix() for path in media.rglob("*.mp4"))

    def choose_file(self):
        return self.library.media / self.random.choice(self.list_files())

    def create_path(self):
        path = self.library.media / self.create_name()
        path.parent.mkdir(exist_ok=True)
        return path

    def write_new_title(self, name):
        path = self.library.write_title(name, number := next(self.counter))
        self.numbers_by_content[hash_content(path, lambda _: None)] = number

    def rename_file(self):
        self.choose_file().rename(self.create_path())

    def swap_files(self):
        self.library.swap_files(*self.random.sample(self.list_files(), 2))

    def copy_file(self):
        self.random.choice([shutil.copy, shutil.copy2])(self.choose_file(), self.create_path())

    def delete_file(self):
        if len(self.list_files()) > 3:
            self.choose_file().unlink()

    def replace_file(self):
        self.write_new_title(self.random.choice(self.list_files()))

    def delete_cache(self):
        for name in self.random.sample([".analyses", ".titles"], self.random.randint(1, 2)):
            shutil.rmtree(self.library.output_directory / name, ignore_errors=True)
        Database(self.library.output_directory).path.unlink(missing_ok=True)

    def scan_subdirectory(self):
        self.library.scan(self.choose_file().parent.name, reject_words=self.words)

    def scan_all(self):
        """New models move, merge and split every scene, and the word list changes."""
        if self.random.random() < 0.6:
            edges = sorted(self.random.sample(range(0, DURATION, 5), 6))
            self.library.layout = tuple(self.random.sample(list(pairwise(edges)), 3))
            self.words = tuple(f"w*x{start}" for start in self.random.sample(CUE_STARTS, 2))
        self.library.scan(reject_words=self.words)
        self.check_export(is_current=True)

    def decide(self):
        service = self.library.open_service()
        reviewed = self.random.choice(load_all_scenes(self.library.output_directory))
        scene_id, cut = reviewed.scene.id, reviewed.cut
        key = self.numbers_by_content[reviewed.source.content], cut.start, cut.end
        kept = next(
            (item for item in self.kept if (item.number, item.start, item.end) == key), None
        )
        action = self.random.choice(["keep", "keep", "keep", "drop", "open", "trim", "rate"])
        if action == "keep":
            shown = [violation.detail for violation in reviewed.scene.violations]
            service.decide(scene_id, Change("keep", restored=bool(shown)), shown)
            self.kept += [] if kept else [kept := KeptRange(*key)]
            starts = {violation.start for violation in reviewed.scene.violations}
            kept.overruled = kept.overruled | starts if shown else set()
        elif action == "trim":
            edge, later = self.random.choice(["in", "out"]), self.random.random() < 0.5
            try:
                cut = service.move_edge(scene_id, edge, "shot", later).cut
            except StoreError:  # the title's end, or the scene's other end
                return
            if kept:
                kept.start, kept.end = cut.start, cut.end
        elif action == "rate":
            service.decide(scene_id, Change(rating=self.random.randint(0, 5)))
        else:
            service.decide(scene_id, Change(action, restored=False))
            self.kept = [item for item in self.kept if item is not kept]

    def passes_guardrail(self, kept):
        starts = {int(word.removeprefix("w*x")) for word in self.words} - kept.overruled
        return not any(kept.start < start + CUE_SECONDS and start < kept.end for start in starts)

    def check_export(self, is_current=False):
        """Never anything else; and once all files are scanned, everything that was kept."""
        media = self.library.media
        exported = Counter(
            (read_title_number(media / name), start, end)
            for name, start, end in self.library.export("--kept")[1]
            if (media / name).exists()
        )
        present = {read_title_number(media / name) for name in self.list_files()}
        expected = Counter(
            (kept.number, kept.start, kept.end)
            for kept in self.kept
            if kept.number in present and self.passes_guardrail(kept)
        )
        assert exported == expected if is_current else exported <= expected
        self.exported_count += exported.total()


@pytest.mark.parametrize("seed", range(4))
def test_export_delivers_exactly_what_was_kept(library, seed, monkeypatch):
    monkeypatch.setattr(
        "funnyscenes_edge.execution.scan_job.write_posters", lambda result, *_: result
    )
    model = LibraryModel(library, seed)
    weights = {
        **dict.fromkeys([model.rename_file, model.swap_files, model.copy_file], 2),
        **dict.fromkeys([model.delete_file, model.delete_cache, model.scan_subdirectory], 2),
        model.replace_file: 1,
        model.scan_all: 4,
        model.check_export: 3,
        model.decide: 14,
    }
    for step in model.random.choices(list(weights), list(weights.values()), k=STEP_COUNT):
        step()
    model.scan_all()
    assert model.exported_count
