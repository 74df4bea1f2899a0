"""The closer look at one shot: court, player and optical flow, a few seconds at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gpu_pipeline.core.tracks import Subsampler, Track, Tracks, resample, smooth
from gpu_pipeline.decoding.batches import FrameBatch
from gpu_pipeline.kernels.tensors import to_device
from gpu_pipeline.kernels.video.flow import dense_flow
from gpu_pipeline.kernels.video.flow_histograms import BINS, CROP_M, CROP_SIZE, slice_histograms
from gpu_pipeline.kernels.video.homography import crop, project
from gpu_pipeline.media.probe import MediaInfo, Window
from gpu_pipeline.sports.tennis.court import CourtFitter, CourtTracker
from gpu_pipeline.sports.tennis.player import find_player, metre_at

FLOW_INTERVAL_S = 0.08
TRACKING_INTERVAL_S = 0.2
STRETCH_S = 6.0  # of pictures that share a background; half as much again is held at most
LONGEST_FLOW_STEP_S = 0.25
CROP_SMOOTHING_S = 0.12
MIN_PICTURES = 3  # to tell a player from the background
PAIRS_AT_ONCE = 16

# Each track's shape and type for one sample.
RALLY_TRACKS = {
    "court_support": ((), np.float16),
    "court": ((8,), np.float32),  # corners, in fractions of the whole picture
    "player": ((2,), np.float32),  # court metres, unsmoothed
    "player_flow": ((BINS + 2,), np.float16),
}


@dataclass(frozen=True)
class PlayerFlow:
    """Pairs of crops that hold the same ground, and the flow between them."""

    boxes: Tensor  # [N, 4] the first crops, in fractions of the picture
    before: Tensor
    after: Tensor
    flow: Tensor


def shown_aspect(info: MediaInfo, window: Window) -> float:
    """Width over height of that part of the picture, as a viewer sees it."""
    width, height = info.display_size
    left, top, right, bottom = window
    return float(width / height) * (right - left) / (bottom - top)


def flow_interval_s(info: MediaInfo) -> float:
    """An even number of frames near FLOW_INTERVAL_S, which often needs only reference frames."""
    frames = FLOW_INTERVAL_S * info.rate
    return float(2 * round(frames / 2) / info.rate) if frames > 1.5 else FLOW_INTERVAL_S


def follow_rally(batches: Iterable[FrameBatch], info: MediaInfo) -> Iterator[Tracks]:
    """RALLY_TRACKS in parts, from pictures of COURT_SIZE about FLOW_INTERVAL_S apart."""
    follower = None
    for stretch in _stretches(batches):
        follower = follower or _Follower(stretch.luma.device, shown_aspect(info, stretch.window))
        yield follower.measure(stretch)


def join_tracks(parts: Iterable[Tracks]) -> Tracks:
    """RALLY_TRACKS, whole, from parts in order of time."""
    # Small arrays kept among the large temporaries would fragment the heap, by 12 MB a minute.
    times, values = ({name: bytearray() for name in RALLY_TRACKS} for _ in range(2))
    for part in parts:
        for name, track in part.items():
            times[name] += track.times_s.tobytes()
            values[name] += track.values.astype(RALLY_TRACKS[name][1]).tobytes()
    return {
        name: Track(
            np.frombuffer(times[name]), np.frombuffer(values[name], dtype).reshape(-1, *shape)
        )
        for name, (shape, dtype) in RALLY_TRACKS.items()
    }


def player_flow(luma: Tensor, homographies: Tensor, feet_m: Tensor, aspect: float) -> PlayerFlow:
    """From each picture [N + 1, H, W] to the next, given their homographies, and feet [N, 2]."""
    grey = luma.float()
    homographies = torch.stack((homographies[:-1], homographies[1:]))
    feet = project(homographies, feet_m[:, None])
    metre = metre_at(homographies, feet_m[:, None], aspect)
    boxes = (feet + metre * feet.new_tensor(CROP_M).view(2, 2)).flatten(2)
    before, after = crop(grey[:-1], boxes[0], CROP_SIZE), crop(grey[1:], boxes[1], CROP_SIZE)
    return PlayerFlow(boxes[0], before, after, dense_flow(before, after))


class _Follower:
    def __init__(self, device: torch.device, aspect: float) -> None:
        self._device = device
        self._aspect = aspect
        self._fitter = CourtFitter(device)
        self._tracker = CourtTracker(self._fitter)
        self._subsampler = Subsampler(TRACKING_INTERVAL_S)
        self._last_m = np.full(2, np.nan)

    def measure(self, stretch: FrameBatch) -> Tracks:
        paced = stretch[self._subsampler.pick(stretch.times_s)]
        if not len(paced):
            return {}
        corners, support = self._tracker.track(paced.luma)
        left, top, right, bottom = stretch.window
        whole = corners * (right - left, bottom - top) + (left, top)
        tracks = {
            "court_support": Track(paced.times_s, support),
            "court": Track(paced.times_s, whole.reshape(-1, 8)),
        }
        fitted = np.flatnonzero(np.isfinite(corners[:, 0, 0]))
        if len(fitted) < MIN_PICTURES:
            return tracks
        homographies = self._homographies(corners[fitted])
        feet_m = find_player(paced[fitted], homographies, self._aspect, self._last_m)
        self._last_m = feet_m[-1]
        player = Track(paced.times_s[fitted], feet_m)
        court = Track(paced.times_s, corners.reshape(-1, 8))
        return tracks | {"player": player} | self._flow(stretch, court, player)

    def _flow(self, stretch: FrameBatch, court: Track, player: Track) -> Tracks:
        times_s = stretch.times_s
        corners = resample(court, times_s)
        feet_m = resample(smooth(player, CROP_SMOOTHING_S), times_s)
        placed = np.isfinite(corners[:, 0] + feet_m[:, 0])
        elapsed_s = np.diff(times_s)
        firsts = np.flatnonzero(placed[:-1] & placed[1:] & (elapsed_s < LONGEST_FLOW_STEP_S))
        if not len(firsts):
            return {}
        descriptors = []
        # Each part is a run of neighbouring pictures, so that they need not be copied.
        parts = (np.diff(firsts) > 1) | (firsts[1:] % PAIRS_AT_ONCE == 0)
        for rows in np.split(firsts, np.flatnonzero(parts) + 1):
            pictures = slice(rows[0], rows[-1] + 2)
            found = player_flow(
                stretch.luma[pictures],
                self._homographies(corners[pictures].reshape(-1, 4, 2)),
                self._tensor(feet_m[rows]),
                self._aspect,
            )
            steps_s = self._tensor(elapsed_s[rows])
            descriptors.append(slice_histograms(found.before, found.after, found.flow, steps_s))
        middles_s = times_s[firsts] + elapsed_s[firsts] / 2
        return {"player_flow": Track(middles_s, torch.cat(descriptors).half().cpu().numpy())}

    def _homographies(self, corners: NDArray[np.floating]) -> Tensor:
        return self._fitter.through(self._tensor(corners))

    def _tensor(self, values: NDArray[np.floating]) -> Tensor:
        return to_device(values.astype(np.float32), self._device)


def _stretches(batches: Iterable[FrameBatch]) -> Iterator[FrameBatch]:
    """The pictures regrouped by time alone, so that no stretch is too short for a background."""
    held: list[FrameBatch] = []
    for batch in filter(len, batches):
        held.append(batch)
        while held[-1].times_s[-1] - held[0].times_s[0] > 1.5 * STRETCH_S:
            end_s = held[0].times_s[0] + STRETCH_S
            done = sum(part.times_s[-1] < end_s for part in held)
            later = held[done].times_s >= end_s
            yield FrameBatch.join([*held[:done], held[done][np.flatnonzero(~later)]])
            held[: done + 1] = [held[done][np.flatnonzero(later)]]
    if held:
        yield FrameBatch.join(held)
