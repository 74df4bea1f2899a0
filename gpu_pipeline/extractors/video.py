"""The picture tracks that every sport needs."""

from collections import defaultdict

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gpu_pipeline.core.track_layouts import MOTION_INTERVAL_S, Change
from gpu_pipeline.core.tracks import Subsampler, Track, Tracks
from gpu_pipeline.decoding.batches import FrameBatch
from gpu_pipeline.extractors.base import TrackBuilder
from gpu_pipeline.kernels.tensors import take, to_device
from gpu_pipeline.kernels.video.differences import (
    above_noise,
    differences,
    looks,
    pwmsd,
    step_products,
)
from gpu_pipeline.kernels.video.motion import changes, displacements
from gpu_pipeline.kernels.video.signatures import palettes, shrink, signatures, thumbnails

THUMBNAIL_INTERVAL_S = 0.5
JUMP_CHANGE, JUMP_RATIO = 8.0, 2.0  # in grey levels, and over the change beside it
TRACK_NAMES = ("signature", "change", "pwmsd", "steps", "look", "motion", "thumbnail", "coverage")


class GeneralVideoExtractor:
    """Measures these tracks:

    - `coverage` [N] at every decoded frame: 1 if it directly follows the one before, undamaged;
    - `signature` [N, 72] at every decoded frame, for cuts and wipes;
    - `change` [N, 3] since the decoded frame before, in grey levels: of the picture, of what block
      matching leaves unexplained, and of the palette;
    - `pwmsd` [N] and `steps` [N, 3] at every frame that directly follows another, for slow motion;
    - `look` [N, 3] five times a second, and `motion` [N], in picture widths a second, over the
      time since the `look` before;
    - `thumbnail` [N, 96] twice a second, and wherever the picture jumps.
    """

    def __init__(self) -> None:
        self._builders: defaultdict[str, TrackBuilder] = defaultdict(TrackBuilder)
        self._tails: dict[str, Tensor] = {}
        self._last_follows = np.zeros(2, np.uint8)
        self._motion_subsampler = Subsampler(MOTION_INTERVAL_S)

    def add(self, batch: FrameBatch) -> None:
        if not len(batch):
            return
        self._add_steps(batch)
        self._add_changes(batch)
        if len(rows := self._motion_subsampler.pick(batch.times_s)):
            self._add_motion(batch.times_s[rows], shrink(take(batch.luma, rows), 72, 128))
        self._record("thumbnail", batch.times_s, thumbnails(batch.luma, batch.chroma))

    def finish(self) -> Tracks:
        tracks = {name: self._builders[name].track() for name in TRACK_NAMES}
        moved = tracks["motion"]
        speeds = moved.values[1:] / np.diff(moved.times_s)
        return tracks | {
            "motion": Track(moved.times_s[1:], speeds.astype(np.float32)),
            "thumbnail": _thinned(tracks["thumbnail"], tracks["change"]),
        }

    def _add_changes(self, batch: FrameBatch) -> None:
        tiny = shrink(batch.luma, 18, 32)
        signature = signatures(tiny, batch.chroma)
        palette = palettes(signature)
        recolouring = (palette - self._earlier("palette", palette)).abs().mean(1, keepdim=True)
        change = torch.cat([changes(self._earlier("tiny", tiny), tiny), recolouring], 1)
        self._record("signature", batch.times_s, signature)
        self._record("change", batch.times_s, change.half())

    def _add_steps(self, batch: FrameBatch) -> None:
        rows = np.flatnonzero(batch.adjacent)
        if "luma" not in self._tails:
            rows = rows[rows > 0]
        follows = np.isin(np.arange(len(batch)), rows).astype(np.uint8)
        self._record("coverage", batch.times_s, torch.from_numpy(follows))
        run = np.concatenate([self._last_follows, follows])
        self._last_follows = run[-2:]
        luma = batch.luma[:, ::2]  # half of the lines tell the rhythm as well as all
        earlier = self._earlier("luma", luma)
        if not len(rows):
            return
        steps = differences(take(earlier, rows), take(luma, rows))
        self._record("pwmsd", batch.times_s[rows], pwmsd(steps).half())
        last_two = self._tails.get("steps", steps.new_zeros(2, steps.shape[1]))
        steps = torch.cat([last_two, above_noise(steps)])
        self._tails["steps"] = steps[-2:].clone()
        # A step is not compared with one before a skipped frame, which may lie in another chunk.
        last, second_last = run[rows + 1], run[rows]
        unbroken = np.stack([np.ones_like(last), last, last & second_last], 1)
        products = step_products(steps) * to_device(unbroken, steps.device)
        self._record("steps", batch.times_s[rows], products.half())

    def _add_motion(self, times_s: NDArray[np.float64], pictures: Tensor) -> None:
        earlier = self._earlier("motion", pictures)
        self._record("look", times_s, looks(earlier, pictures))
        self._record("motion", times_s, displacements(earlier, pictures))

    def _earlier(self, name: str, pictures: Tensor) -> Tensor:
        """The picture before each of these, across batches. The very first stands for its own."""
        earlier = torch.cat([self._tails.get(name, pictures[:1]), pictures[:-1]])
        self._tails[name] = pictures[-1:].clone()
        return earlier

    def _record(self, name: str, times_s: NDArray[np.float64], values: Tensor) -> None:
        self._builders[name].add(times_s, values)


def _thinned(pictures: Track, change: Track) -> Track:
    """Keep a shot's first picture too: a camera that zooms at once is known only by that one."""
    if not pictures:
        return pictures
    changes = change.values[:, Change.UNEXPLAINED]
    # The change on one side may span skipped frames, and be as large as a cut's.
    beside = np.minimum(changes[:-1], np.append(changes[2:], np.float64(np.inf)))
    jumps = 1 + np.flatnonzero(changes[1:] > np.maximum(JUMP_CHANGE, JUMP_RATIO * beside))
    rows = np.union1d(Subsampler(THUMBNAIL_INTERVAL_S).pick(pictures.times_s), jumps)
    return Track(pictures.times_s[rows], pictures.values[rows])
