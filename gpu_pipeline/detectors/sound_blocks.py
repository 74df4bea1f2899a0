"""Measuring sound in blocks of a fixed length, however it arrives."""

from abc import ABC, abstractmethod
from collections import defaultdict

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gpu_pipeline.core.models import Model
from gpu_pipeline.core.timeline import Tracks
from gpu_pipeline.detectors.meters import Recorder
from gpu_pipeline.kernels.svm import Weights, upload
from gpu_pipeline.media.batches import SAMPLE_RATE_HZ, SoundChunk

BLOCK_S = 30.0
LOUDEST_SAMPLE = 16.0  # damaged floating-point sound can hold any number


class BlockMeter(ABC):
    """A sound meter with one row of each track for every `hop` samples, timed at their start.

    Each block is measured together with `context` rows of its neighbours, so no seam shows.
    """

    def __init__(self, names: tuple[str, ...], arrays: Model, hop: int, context: int) -> None:
        self._names = names
        self._arrays = arrays
        self._uploaded: Weights = {}
        self._hop = hop
        self._context = context
        self._block = round(BLOCK_S * SAMPLE_RATE_HZ / hop)
        self._recorders: dict[str, Recorder] = defaultdict(Recorder)
        self._waiting: Tensor | None = None
        self._rows_done = 0

    @abstractmethod
    def measure(self, samples: Tensor, arrays: Weights) -> tuple[Tensor, ...]:
        """N rows of each named track, for samples [N * hop]. The arrays are on their device."""

    def add(self, chunk: SoundChunk) -> None:
        samples = chunk.samples.nan_to_num().clamp_(-LOUDEST_SAMPLE, LOUDEST_SAMPLE)
        self._waiting = samples if self._waiting is None else torch.cat([self._waiting, samples])
        while self._rows_waiting() >= self._block + self._context:
            self._record(self._block)

    def finish(self) -> Tracks:
        if self._rows_waiting() > 0:
            self._record(self._rows_waiting())
        return {name: self._recorders[name].track() for name in self._names}

    def tracks_of(self, samples: NDArray[np.float32]) -> Tracks:
        """Measure a whole recording that is already in memory."""
        self.add(SoundChunk(0.0, torch.from_numpy(samples)))
        return self.finish()

    def _rows_kept(self) -> int:
        return min(self._rows_done, self._context)

    def _rows_waiting(self) -> int:
        return 0 if self._waiting is None else len(self._waiting) // self._hop - self._rows_kept()

    def _record(self, rows: int) -> None:
        assert self._waiting is not None
        first = self._rows_kept()
        seen = first + min(self._rows_waiting(), rows + self._context)
        self._uploaded = self._uploaded or upload(self._arrays, self._waiting.device)
        measured = self.measure(self._waiting[: seen * self._hop], self._uploaded)
        times_s = (self._rows_done + np.arange(rows)) * self._hop / SAMPLE_RATE_HZ
        for name, values in zip(self._names, measured, strict=True):
            self._recorders[name].add(times_s, values[first : first + rows])
        self._rows_done += rows
        self._waiting = self._waiting[(first + rows - self._rows_kept()) * self._hop :]
