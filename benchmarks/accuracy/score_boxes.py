"""The score in baseball clips from many broadcasters, and the CPU time that reading adds on HD."""

import csv
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gpu_pipeline
from benchmarks.datasets.broadcasts import source
from benchmarks.datasets.footage import data_folder
from benchmarks.harness.figures import Figure, at_most
from benchmarks.harness.processes import all_cores, cost_of, program
from benchmarks.synthetic.encodings import OFF_AIR
from benchmarks.synthetic.splices import looped

# Model-labelled from a picture of each clip: the left or upper side first, or empty for no box.
LABELS = Path(__file__).parents[1] / "datasets" / "baseball_scores.csv"
HIDE_OCR = "import sys; sys.modules['onnxruntime'] = None"


def figures() -> Iterator[Figure]:
    yield from baseball_figures()
    yield added_cpu_time("1080i cricket, looped", looped(source(OFF_AIR), 16))
    yield added_cpu_time("720p cricket", source("cricket_csk-kkr", "hd"))
    yield added_cpu_time("720p tennis", source("tennis_paris", "hd"))


def added_cpu_time(name: str, path: Path) -> Figure:
    """Compare two calls of `run` that redo only the score and the plays, with OCR and without.

    They start up alike, and the general pass would only add its noise to both.
    """
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "archive")
        Path(scratch, "sitecustomize.py").write_text(HIDE_OCR)
        paths = filter(None, [scratch, os.environ.get("PYTHONPATH")])
        without_ocr = ("env", f"PYTHONPATH={os.pathsep.join(paths)}")
        run = (program("highlights"), "run", path, "--out", archive, "--device", "cpu")
        core = all_cores()[-1:]
        cost_of(*without_ocr, *run, cores=core)
        added_s = cost_of(*run, cores=core).cpu_s
        (record,) = gpu_pipeline.status(archive)
        scores = sum(event.kind == "score" for event in gpu_pipeline.events(archive, record.game))
        added_s -= cost_of(*without_ocr, *run, cores=core).cpu_s
    if not scores:
        raise SystemExit(f"No score was read in {path}, so the cost of reading is unknown.")
    note = f"{added_s:.1f} s for {scores} scores in {record.duration_s:.0f} s"
    share = added_s / record.duration_s
    return Figure(f"{name}: CPU seconds added for each second", share, at_most(0.01), note)


def baseball_figures() -> Iterator[Figure]:
    with LABELS.open(encoding="utf-8") as stream:
        runs = {
            data_folder() / "footage" / row["file"]: row["runs"] for row in csv.DictReader(stream)
        }
    right, wrong = [], []
    with tempfile.TemporaryDirectory() as archive:
        gpu_pipeline.run(list(runs), archive, sport="baseball")
        for record in gpu_pipeline.status(archive):
            events = gpu_pipeline.events(archive, record.game)
            read = {"-".join(e.details["score"].values()) for e in events if e.kind == "score"}
            if read:
                (right if read == {runs[Path(record.source)]} else wrong).append(record.game)
    boxes = sum(map(bool, runs.values()))
    yield Figure("baseball: boxes read", len(right) / boxes, None, f"{len(right)} of {boxes} clips")
    yield Figure("baseball: clips with a wrong score", len(wrong), at_most(0), ", ".join(wrong))
