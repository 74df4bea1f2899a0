"""Skimming: the start of each GOP, and the rest only as far as packet sizes suggest a transition.

A GOP's first packets decode without the rest, on NVDEC too. Each choice rests on its own GOP, the
end of the one before and at most MAX_HOLE_S of later packets, so chunks choose as one pass does.
"""

import os
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from math import inf
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.track_layouts import MOTION_INTERVAL_S
from gpu_pipeline.decoding.frame_selection import (
    BURST_EVERY_S,
    CLOSE_ANCHORS_S,
    INTRA_EVERY_S,
    Choice,
    Decision,
    FrameSelector,
)
from gpu_pipeline.decoding.keyframes import KeyframeSignatures
from gpu_pipeline.media.packets import DecodeOptions
from gpu_pipeline.media.probe import MediaInfo
from gpu_pipeline.media.timestamps import TimedPacket

# Smaller pictures and shorter files cost too little to be worth skimming.
SMALL_PICTURE_PIXELS = 1024 * 576
SHORT_FILE_S = 60.0
SHORT_CAPTURE_BYTES = 50_000_000  # a clock that restarts hides the true length

MAX_HOLE_S = 2.05  # between two decoded pictures
LONG_GOP_S, LONG_GOP_HOLE_S = 5.0, 0.8  # in a shorter GOP, that would be much of a shot
NEW_SHOT_S = 0.4  # are decoded after a likely cut, since a view is known best by how it opens
SHORT_GOP_S = 0.7  # up to which keyframes alone show every shot
MOTION_EVERY_S = 1.5  # in such GOPs
# Closer keyframes are not compared, as decoding them twice would cost more than it saves.
COMPARED_GOP_S = 1.5
SAME_SHOT, OTHER_SHOT = 9.0, 16.0  # grey levels between two keyframes' signatures
NOVELTY = 1.05  # of an anchor at a likely transition; see `_novelties`
NOVELTY_IN_SAME_SHOT = 1.6  # which an earlier encoder's keyframes seldom reach
LEAST_RISE = 1.2  # over a calm anchor, where anchors are almost as large as keyframes
LEAST_KEYFRAME_SHARE = 0.25  # below which an anchor is no new picture, whatever its rise
FROZEN_SHARE = 0.005  # of a keyframe; a freeze is a break, whose edges matter, and costs little
EARLY_KEYFRAME_SHARE = 0.9  # of the GOP before: an encoder ends a GOP early at a cut
# Slow motion that repeats frames leaves few packets with anything in them.
# Each pair is an empty packet's share of an anchor, and the most frames that are not empty.
REPEATS = (0.07, 0.65)
# MPEG-2 may spend bits on refining a repeat. Its B-frames then differ in size, unlike calm play's.
REFINED_REPEATS, UNEVEN_B_FRAMES = (0.3, 0.72), 1.8
SLOW_PICTURES_HZ = 22.0
MOVING_SHARE = 0.06  # of the keyframe, for an anchor
RHYTHM_S = 1.0  # of packets are judged together
LIVE_BURST_EVERY_S = 8 * BURST_EVERY_S  # these show what the game's own rhythm is
STUFFING_RUN = 32  # zero bytes; coded pictures hold no such run


def is_skimmed(info: MediaInfo, options: DecodeOptions) -> bool:
    """Whether the general pass skims this source. HIGHLIGHTS_SKIM=1 asks for it at any size."""
    if options.every_frame or options.decoder != "pyav":
        return False
    if info.intra_only or info.stamped_in_decode_order:
        return False
    is_dear = info.width * info.height > SMALL_PICTURE_PIXELS
    may_be_longer = info.may_restart and info.size_bytes > SHORT_CAPTURE_BYTES
    is_short = 0 < info.duration_s < SHORT_FILE_S and not may_be_longer
    return (is_dear and not is_short) or os.environ.get("HIGHLIGHTS_SKIM") == "1"


@dataclass(slots=True)
class _Group:
    """An anchor (an I or P picture) and the B-frames that are coded after it."""

    since_s: float  # the anchor before
    time_s: float
    is_keyframe: bool
    packets: list[TimedPacket] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # of each frame, with both of its fields
    is_suspect: bool = False  # of a transition, a freeze or damage
    signature: NDArray[np.float64] | None = None  # of a keyframe that has been compared

    @property
    def start_s(self) -> float:
        """The last picture that is decoded before it, or its own if it needs none."""
        return self.time_s if self.is_keyframe else self.since_s


class SkimSelector(FrameSelector):
    """Holds packets back until it knows whether the rest of their GOP can be dropped."""

    def __init__(self, info: MediaInfo, options: DecodeOptions) -> None:
        super().__init__(info, options)
        self._info = info
        # Other decoders refuse a picture whose reference is missing.
        self._may_drop_references = (
            info.codec == "h264" and options.drop_reference_b_frames and not options.nvdec
        )
        self._is_mpeg2 = info.codec == "mpeg2video"
        self._held: list[_Group] = []
        self._bursts: deque[Span] = deque(maxlen=8)
        self._newest_s = self._frame_time_s = self._settled_s = -inf
        self._keyframe = _Group(-inf, -inf, True, sizes=[0])
        self._last_gop_s = 0.0
        self._signatures = KeyframeSignatures()

    def choose(self, timed: TimedPacket) -> list[Choice]:
        held, time_s, chosen = self._held, timed.time_s, []
        size = _unstuffed_size(timed.packet) if self._is_mpeg2 else timed.packet.size
        if held and self._info.is_second_field(time_s - self._frame_time_s):
            held[-1].sizes[-1] += size
        else:
            if timed.packet.is_keyframe or time_s > self._newest_s:
                chosen = self._settle() if held else []
                held.append(_Group(self._newest_s, time_s, timed.packet.is_keyframe))
                self._newest_s = time_s
            held[-1].sizes.append(size)
            self._frame_time_s = time_s
        held[-1].packets.append(timed)
        held[-1].is_suspect |= timed.packet.is_corrupt
        return chosen

    def finish(self) -> list[Choice]:
        return [choice for _ in range(len(self._held)) for choice in self._release()]

    def keeps(self, time_s: float) -> bool:
        slot = int(time_s / INTRA_EVERY_S + 1e-3)
        kept = slot > self._kept_slot or self._at_full_rate(time_s)
        self._kept_slot = slot
        return kept

    def _settle(self) -> list[Choice]:
        """Decide what can be decided, now that the last held group is complete."""
        held, last, chosen = self._held, self._held[-1], []
        while len(held) > 1 and (
            last.time_s - held[0].start_s > MAX_HOLE_S or (last.is_keyframe and held[0].is_keyframe)
        ):
            chosen += self._release()
        if last.is_keyframe:
            needed = self._needed_of_tail(held[:-1], last)
            for group in held[:needed]:
                chosen += self._decided(group, is_in_tail=True)
            chosen += [(t, Decision.DROP) for group in held[needed:-1] for t in group.packets]
            del held[:-1]
        return chosen

    def _release(self) -> list[Choice]:
        """Pass on the first held group, which is needed whatever follows it."""
        group, *later = self._held
        ahead = list(takewhile(lambda one: not one.is_keyframe, later))
        end_s = group.time_s
        if group.is_keyframe:  # a burst that is due soon costs least here
            self._last_gop_s = group.time_s - self._keyframe.time_s
            self._keyframe, end_s = group, self._held[: len(ahead) + 2][-1].time_s
        if _is_due(LIVE_BURST_EVERY_S, group.start_s, end_s) or self._is_slow(group, end_s, ahead):
            self._start_burst(group)
        return self._decided(self._held.pop(0), is_in_tail=False)

    def _needed_of_tail(self, tail: Sequence[_Group], following: _Group) -> int:
        """How many of the groups before the `following` keyframe are decoded."""
        if not tail:
            return 0
        for at, group in enumerate(tail):
            if self._is_slow(group, group.time_s, tail[at + 1 :]):
                self._start_burst(group)
        until_s = max([self._head_end_s(following), *(end_s for _, end_s in self._bursts)])
        needed = sum(group.since_s < until_s for group in tail)
        novelties = _novelties(tail, following)
        least = self._least_novelty(following, max(novelties))
        frozen_size = FROZEN_SHARE * following.sizes[0]
        for at, group in enumerate(tail):
            is_frozen = max(other.sizes[0] for other in tail[at : at + 2]) < frozen_size
            group.is_suspect |= novelties[at] >= least or (is_frozen and at + 1 < len(tail))
            if group.is_suspect:
                self._settled_s = group.time_s + NEW_SHOT_S
            if group.since_s < self._settled_s:
                needed = max(needed, at + 1)
        return needed

    def _head_end_s(self, following: _Group) -> float:
        """How far the GOP is decoded even if nothing in it suggests a transition."""
        start_s, gop_s = self._keyframe.time_s, following.time_s - self._keyframe.time_s
        if gop_s > MAX_HOLE_S:  # it may well end with its shot, and so with the action
            return following.time_s - LONG_GOP_HOLE_S if gop_s > LONG_GOP_S else inf
        if gop_s < EARLY_KEYFRAME_SHARE * self._last_gop_s:
            return inf
        if gop_s < SHORT_GOP_S and not _is_due(MOTION_EVERY_S, start_s, following.time_s):
            return start_s
        # Motion is measured from the keyframe to the first picture of the next interval.
        return (start_s + 1e-6) // MOTION_INTERVAL_S * MOTION_INTERVAL_S + MOTION_INTERVAL_S

    def _least_novelty(self, following: _Group, highest: float) -> float:
        """The novelty at which an anchor of this GOP is suspect, given the keyframes around it."""
        gop_s = following.time_s - self._keyframe.time_s
        if not COMPARED_GOP_S < gop_s <= MAX_HOLE_S:
            return NOVELTY
        before, after = self._signature(self._keyframe), self._signature(following)
        distance = inf if before is None or after is None else abs(after - before).mean()
        if distance < SAME_SHOT:
            return NOVELTY_IN_SAME_SHOT
        # A whole view may lie between them, so the likeliest anchor is decoded at the least.
        return min(NOVELTY, highest) if distance > OTHER_SHOT else NOVELTY

    def _signature(self, keyframe: _Group) -> NDArray[np.float64] | None:
        if keyframe.signature is None:
            fields = [timed.packet for timed in keyframe.packets if timed.time_s >= keyframe.time_s]
            keyframe.signature = self._signatures.of(fields)
        return keyframe.signature

    def _is_slow(self, group: _Group, end_s: float, later: Sequence[_Group]) -> bool:
        """Whether a burst is due by `end_s`, and the packets after this group suggest repeats."""
        is_beside_keyframe = 0 < group.time_s - self._keyframe.time_s < RHYTHM_S / 2
        if is_beside_keyframe or not _is_due(BURST_EVERY_S, group.start_s, end_s):
            return False
        groups = [one for one in later if one.time_s < group.time_s + RHYTHM_S]
        return len(groups) > 1 and _repeats(groups, self._keyframe, is_mpeg2=self._is_mpeg2)

    def _start_burst(self, group: _Group) -> None:
        self._bursts.append((group.start_s, group.start_s + self._burst_s))

    def _decided(self, group: _Group, *, is_in_tail: bool) -> list[Choice]:
        """Every frame in a burst, and otherwise reference frames or the anchor alone."""
        if any(start <= group.start_s and group.since_s <= end for start, end in self._bursts):
            return [
                (timed, Decision.DECODE if self._at_full_rate(timed.time_s) else Decision.SKIP)
                for timed in group.packets
            ]
        is_close = group.time_s < group.since_s + CLOSE_ANCHORS_S
        # Anchors alone smear more and more, until the next keyframe puts an end to it.
        if self._may_drop_references and (is_close or (is_in_tail and not group.is_suspect)):
            self.has_dropped_references |= len(group.sizes) > 1
        elif not self._is_mpeg2:  # whose B-frames are never references
            return [(timed, Decision.SKIP) for timed in group.packets]
        return [
            (timed, Decision.DROP if timed.time_s < group.time_s else Decision.SKIP)
            for timed in group.packets
        ]

    def _at_full_rate(self, time_s: float) -> bool:
        return any(start_s <= time_s < end_s for start_s, end_s in self._bursts)


def _novelties(tail: Sequence[_Group], keyframe: _Group) -> list[float]:
    """Each anchor's size, over one a third of the way from a calm anchor's to the keyframe's.

    A new shot, a wipe or a dissolve cannot be predicted, so it is coded more as a keyframe is.
    """
    sizes = [group.sizes[0] for group in tail]
    calm = max(sorted(sizes)[len(sizes) // 4], 1)
    telling = calm * max((keyframe.sizes[0] / calm) ** (1 / 3), LEAST_RISE)
    return [size / max(telling, LEAST_KEYFRAME_SHARE * keyframe.sizes[0]) for size in sizes]


def _is_due(every_s: float, start_s: float, end_s: float) -> bool:
    """Whether a multiple of the interval lies in the span."""
    return -start_s // every_s > -end_s // every_s


def _unstuffed_size(packet: av.Packet) -> int:
    """About the size without the zeros that fill a picture up to a constant bit rate."""
    content = memoryview(cast(bytes, packet))

    def is_stuffing(at: int) -> bool:
        return not any(content[at : at + STUFFING_RUN])

    if not is_stuffing(max(0, len(content) - STUFFING_RUN)):
        return len(content)
    return STUFFING_RUN * bisect_left(range(0, len(content), STUFFING_RUN), True, key=is_stuffing)


def _repeats(groups: Sequence[_Group], keyframe: _Group, *, is_mpeg2: bool) -> bool:
    """Whether the picture moves, yet too few of its frames are new for live play."""
    anchor_size = float(np.quantile([group.sizes[0] for group in groups], 0.75))
    b_sizes = sorted(size for group in groups for size in group.sizes[1:])
    is_refined = is_mpeg2 and len(b_sizes) > 3 and b_sizes[-2] > UNEVEN_B_FRAMES * b_sizes[1]
    empty_share, new_share = REFINED_REPEATS if is_refined else REPEATS
    is_new = [size > empty_share * anchor_size for group in groups for size in group.sizes]
    length_s = groups[-1].time_s - groups[0].since_s
    is_rare = sum(is_new) < min(SLOW_PICTURES_HZ * length_s, new_share * len(is_new))
    return is_rare and anchor_size > MOVING_SHARE * keyframe.sizes[0]
