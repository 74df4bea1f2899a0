"""The tracks that tell a venue from an advert or a studio."""

from itertools import pairwise

import torch
from torch import Tensor

from gpu_pipeline.core.timeline import Tracks
from gpu_pipeline.detectors.meters import Pacer, Recorder, take
from gpu_pipeline.detectors.sound_blocks import BlockMeter
from gpu_pipeline.kernels import spectra
from gpu_pipeline.kernels.signatures import shrink
from gpu_pipeline.kernels.svm import Weights
from gpu_pipeline.kernels.tonality import held_peaks
from gpu_pipeline.media.batches import SAMPLE_RATE_HZ, FrameBatch

ROW_S = 0.25
ROW = round(ROW_S * SAMPLE_RATE_HZ)
WINDOW = 1024
NOTE_BINS = slice(2, 256)  # 30 Hz to 4 kHz
OCTAVE_EDGES = (2, 8, 16, 32, 64, 128, 256, 448)  # bins: 30 Hz, 125 Hz, ... 4 kHz, 7 kHz

MARGIN_INTERVAL_S = 1.0
MARGIN_GRID = (18, 32)
MARGIN_ROWS = 4


class BreakSoundMeter(BlockMeter):
    """Four times a second: `tonality` [N], from 0 to 1, and `octaves` [N, 7] in dB."""

    def __init__(self) -> None:
        super().__init__(("tonality", "octaves"), {}, ROW, context=0)

    def measure(self, samples: Tensor, arrays: Weights) -> tuple[Tensor, ...]:
        frames = samples.reshape(-1, ROW // 2)[:, :WINDOW].flatten()
        power = spectra.power_spectra(frames, hop=WINDOW, window=WINDOW, fft_size=WINDOW)
        notes_db = spectra.decibels(power[:, NOTE_BINS])
        both = (power[::2] + power[1::2]) / 2
        bands = pairwise(OCTAVE_EDGES)
        octaves = torch.stack([both[:, low:high].sum(1) for low, high in bands], 1)
        return held_peaks(notes_db[::2], notes_db[1::2]).half(), spectra.decibels(octaves).half()


class BreakPictureMeter:
    """Once a second: `margins` [N, 256], the luma at the top and bottom, where a score box sits."""

    def __init__(self) -> None:
        self._pacer = Pacer(MARGIN_INTERVAL_S)
        self._recorder = Recorder()

    def add(self, batch: FrameBatch) -> None:
        if len(rows := self._pacer.pick(batch.times_s)):
            cells = shrink(take(batch.luma, rows), *MARGIN_GRID)
            margins = torch.cat([cells[:, :MARGIN_ROWS], cells[:, -MARGIN_ROWS:]], 1)
            self._recorder.add(batch.times_s[rows], margins.flatten(1).round().byte())

    def finish(self) -> Tracks:
        return {"margins": self._recorder.track()}
