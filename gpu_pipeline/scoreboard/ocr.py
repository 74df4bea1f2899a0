"""Finding and recognising text, with the two PP-OCR models in rapidocr's wheel.

The models run straight on onnxruntime. rapidocr's own code is never imported, since it can
download other models, and pads every word to the width of a line.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import distribution
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from gpu_pipeline.scoreboard.words import Box, Luma, Word

LOOKALIKES = {"O": "0", "o": "0", "I": "1", "l": "1", "S": "5", "s": "5"}
LINE_HEIGHT = 48  # what the recogniser takes
DETECTOR_STRIDE = 32
TEXT_PROBABILITY = 0.25
LEAST_CONTRAST = 32  # grey levels; a flat patch is not stretched into noise
UNSHRINK = 1.3  # the detector marks only the core of each line
MOST_THREADS = 4

_threads = ContextVar("threads", default=1)


@contextmanager
def using_cores(cores: int) -> Iterator[None]:
    """Inside, the models run on that many cores. Their answers do not depend on it."""
    token = _threads.set(min(cores, MOST_THREADS))
    try:
        yield
    finally:
        _threads.reset(token)


@cache
def _session(model: str, threads: int) -> Any:
    cv2.setNumThreads(1)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    path = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{model}_small.onnx")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


@cache
def _alphabet() -> list[str]:
    metadata = _session("rec", _threads.get()).get_modelmeta().custom_metadata_map
    return ["", *metadata["character"].splitlines(), " "]


def _run(model: str, picture: NDArray[Any], size: tuple[int, int]) -> NDArray[np.float32]:
    shrinks = size[1] < len(picture)
    scaled = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
    planes = np.repeat(scaled[None, None].astype(np.float32) / 127.5 - 1, 3, axis=1)
    return _session(model, _threads.get()).run(None, {"x": planes})[0][0]


def find_lines(luma: Luma, region: Box, zoom: float) -> list[Box]:
    """Find the lines of text in a region, seen at this magnification."""
    region = region.within(luma)
    width, height = (
        max(1, round(length * zoom / DETECTOR_STRIDE)) * DETECTOR_STRIDE
        for length in (region.width, region.height)
    )
    is_text = _run("det", region.of(luma), (width, height))[0] > TEXT_PROBABILITY
    across, down = region.width / width, region.height / height
    lines = []
    for x, y, w, h, _ in cv2.connectedComponentsWithStats(is_text.view(np.uint8))[2][1:].tolist():
        if min(w, h) >= 3:
            margin = UNSHRINK * w * h / (2 * (w + h))
            left, top = region.left + (x - margin) * across, region.top + (y - margin) * down
            right, bottom = left + (w + 2 * margin) * across, top + (h + 2 * margin) * down
            lines.append(Box(left, top, right, bottom).within(luma))
    return lines


def recognise(luma: Luma, line: Box, numeric: Box | None = None) -> list[Word]:
    """Read one line, as a word for each character.

    Across the width of `numeric`, a letter that looks like a digit is taken as that digit.
    """
    line = line.within(luma)
    pixels = line.of(luma).astype(np.float32)
    pixels = (pixels - pixels.min()) * (255 / max(float(np.ptp(pixels)), LEAST_CONTRAST))
    width = max(2, round(LINE_HEIGHT * line.width / line.height / 8)) * 8
    probabilities = _run("rec", pixels, (width, LINE_HEIGHT))
    step = line.width / len(probabilities)
    if numeric:
        first, last = (max(0, round((x - line.left) / step)) for x in (numeric.left, numeric.right))
        for letter, digit in _lookalikes():
            probabilities[first:last, digit] += probabilities[first:last, letter]
            probabilities[first:last, letter] = 0
    best, characters = probabilities.argmax(1), []
    for run in np.split(np.arange(len(best)), np.flatnonzero(np.diff(best)) + 1):
        if index := best[run[0]]:
            left, right = line.left + run[0] * step, line.left + (run[-1] + 1) * step
            box = Box(float(left), line.top, float(right), line.bottom)
            characters.append(Word(_alphabet()[index], box, float(probabilities[run, index].max())))
    return characters


@cache
def _lookalikes() -> list[tuple[int, int]]:
    index = _alphabet().index
    return [(index(letter), index(digit)) for letter, digit in LOOKALIKES.items()]
