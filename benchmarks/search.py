"""The relevance and the latency of `search`, on the subtitles of whole films.

python benchmarks/search.py relevance WHOLE_FILMS WORK
python benchmarks/search.py latency WHOLE_FILMS WORK [TITLES]

`relevance` scores each topic's top ten against search_labels.csv, and prints any hit that has no
label there. `latency` repeats the films to fill a library, and queries its review server.
"""

import csv
import gzip
import json
import statistics
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import psutil

from funnyscenes_edge import Library
from funnyscenes_edge.analysis.text.passages import split_passages
from funnyscenes_edge.core.intervals import Line
from funnyscenes_edge.core.results import SourceInfo, TitleResult
from funnyscenes_edge.core.serialization import compute_digest
from funnyscenes_edge.media.cues import normalize_cues
from funnyscenes_edge.storage.passages import TitlePassages, read_passages, write_passages
from funnyscenes_edge.storage.results import write_result

TOPICS = [
    *("food and cooking", "weddings", "cars and driving", "money", "pets and animals"),
    *("drinking alcohol", "doctors and hospitals", "school", "police and crime", "music"),
    *("sports", "religion", "death and funerals", "guns and weapons", "clothes"),
    *("work and bosses", "falling in love", "travel and holidays", "parents", "sleep and dreams"),
]
COMMON_WORDS = ["the", "you", "I don't know", "what are you doing here"]
LABELS_PATH = Path(__file__).with_name("search_labels.csv")


def write_title(output_directory, name, passages):
    content, duration = compute_digest(name), passages.passages[-1].lines[-1].end
    source = SourceInfo(Path("/films", name), duration, Fraction(25), None, "en", content=content)
    result = TitleResult(status="ok", warnings=[], source=source, scenes=[], rejected=[])
    write_passages(output_directory / content, replace(passages, content=content))
    write_result(output_directory / content, result)


def open_film_library(films_path, work):
    """The first search embeds the passages, with the code that a scan uses."""
    if not (output_directory := Path(work, "films")).exists():
        with gzip.open(films_path) as file:
            for film in map(json.loads, file):
                cues = normalize_cues(Line(**cue) for cue in film["cues"])
                passages = TitlePassages("", split_passages(cues))
                write_title(output_directory, film["title"], passages)
    library, start_time = Library(output_directory), time.process_time()
    library.search(TOPICS[0])
    print(f"indexing the films: {time.process_time() - start_time:.1f} s of CPU")
    return library


def measure_relevance(films_path, work):
    library, counts = open_film_library(films_path, work), []
    rows = csv.DictReader(LABELS_PATH.read_text("utf-8").splitlines())
    labels = {(row["query"], row["title"], row["start"]): int(row["relevant"]) for row in rows}
    for topic in TOPICS:
        hits = {(topic, hit.file.name, f"{hit.start:.1f}"): hit for hit in library.search(topic)}
        for key in (key for key in hits if key not in labels):
            print("unlabelled", *key, hits[key].text, sep="\t")
        counts.append(sum(labels.get(key, 0) for key in hits))
        print(f"{topic}: {counts[-1]}")
    reached_count = sum(count >= 8 for count in counts)
    print(f"mean {statistics.mean(counts):.2f} of 10; 8 or more on {reached_count} topics")


def fill_library(films_path, work, title_count):
    if not (output_directory := Path(work, f"library{title_count}")).exists():
        directories = sorted(open_film_library(films_path, work).catalog.output_directory.iterdir())
        films = [read_passages(path, path.name) for path in directories if path.is_dir()]
        for index in range(title_count):
            write_title(output_directory, f"feature{index}", films[index % len(films)])
    return output_directory


def measure_latency(films_path, work, title_count=1000):
    library = Library(output_directory := fill_library(films_path, work, int(title_count)))
    for label in ("first search, with any indexing", "next search"):
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        library.search(TOPICS[0])
        seconds, cpu_seconds = (
            time.perf_counter() - start_time,
            time.process_time() - start_cpu_time,
        )
        print(f"{label}: {seconds:.2f} s, {cpu_seconds:.2f} s of CPU")

    command = [sys.executable, "-m", "funnyscenes_edge", "review", output_directory, "--no-browser"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        address, process = server.stdout.readline().strip(), psutil.Process(server.pid)

        def time_query(query):
            start_time, start_cpu_time = time.perf_counter(), sum(process.cpu_times()[:2])
            response = opener.open(f"{address}search?{urllib.parse.urlencode({'query': query})}")
            assert json.load(response)["hits"]
            return time.perf_counter() - start_time, sum(process.cpu_times()[:2]) - start_cpu_time

        try:
            opener.open(address).read()
            print(f"first request: {time_query('warm')[0]:.2f} s")
            for label, queries in (("topics", TOPICS), ("common words", COMMON_WORDS)):
                columns = zip(*map(time_query, queries), strict=True)
                for clock, times in zip(("elapsed", "CPU"), columns, strict=True):
                    median = statistics.median(times)
                    print(f"{label}, {clock}: median {median:.2f} s, max {max(times):.2f} s")
        finally:
            server.terminate()


if __name__ == "__main__":
    {"relevance": measure_relevance, "latency": measure_latency}[sys.argv[1]](*sys.argv[2:])
