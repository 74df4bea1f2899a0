"""How the score's three parts are made. A host without the OCR libraries can import this."""

from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING

from gpu_pipeline.core.games import PartResult
from gpu_pipeline.scoreboard.readings import from_track
from gpu_pipeline.scoreboard.timeline import name_events, score_events

if TYPE_CHECKING:
    from gpu_pipeline.analysis.makers import Given
    from gpu_pipeline.decoding.sampler import FrameSampler

OCR_MODULES = ("rapidocr", "onnxruntime", "cv2")


def ocr_version() -> str | None:
    """The release that the models come from, or None if text cannot be read here."""
    return version("rapidocr") if all(map(find_spec, OCR_MODULES)) else None


def score_layouts(given: "Given", sampler: "FrameSampler") -> PartResult:
    if sampler.info.video_index is None or not ocr_version():
        return PartResult()
    from gpu_pipeline.scoreboard.looks import Pictures, find_box
    from gpu_pipeline.scoreboard.ocr import using_cores

    pictures = Pictures(sampler, given.tracks["keyframes"])
    rules = given.sport.declaration.score_rules
    with using_cores(sampler.options.threads or 1):
        return PartResult({"score_layouts": find_box(pictures, given.duration_s, rules)})


def score_readings(given: "Given", sampler: "FrameSampler") -> PartResult:
    if not (places := given.tracks.get("score_layouts")):
        return PartResult()
    from gpu_pipeline.scoreboard.looks import Pictures, read_box

    pictures = Pictures(sampler, given.tracks["keyframes"])
    rules = given.sport.declaration.score_rules
    readings = read_box(pictures, places, given.span, given.duration_s, rules)
    return PartResult({"score_readings": readings})


def score(given: "Given") -> PartResult:
    track = given.tracks.get("score_readings")
    readings = from_track(track) if track else []
    scores = score_events(readings, given.sport.declaration.score_rules)
    return PartResult(events=scores + name_events(readings) if scores else [])


def why_no_score() -> str:
    """What `status` says of a game without `score` events."""
    if ocr_version():
        return "ranked by picture and sound, as no score box was found"
    return "the score box was not read, since rapidocr, onnxruntime or OpenCV is not installed"
