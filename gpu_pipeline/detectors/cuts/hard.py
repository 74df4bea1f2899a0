"""Cuts between shots, and the features that depend on them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpu_pipeline.core.events import Event
from gpu_pipeline.core.parameters import DEFAULTS, CutParameters, Parameters
from gpu_pipeline.core.spans import Span, inside
from gpu_pipeline.core.track_layouts import MOTION_INTERVAL_S, SIGNATURE_PLANES, Change
from gpu_pipeline.core.tracks import Track, Tracks
from gpu_pipeline.detectors.cuts.gradual import BLOCK_ROWS, distances, find_gradual_cuts

CONTEXT_S = 60.0  # nothing further away bears on a cut
DENSITY_SCALE_S = 5.0
MOTION_STEP_S = 0.1
FARTHEST_MOTION_S = 0.45
MOTION_REACH = 0.1  # picture widths
WANDERING_EXPONENT = 0.15  # by which the way travelled outgrows the distance between its ends
AROUND_ROWS = (3, 18)  # the fewest and the most neighbours on each side


def find_cuts(
    tracks: Tracks, parameters: Parameters = DEFAULTS, span: Span = (0.0, np.inf)
) -> list[Event]:
    """A `cut` at the first decoded picture of each new shot in the span, in order.

    `after_s` is the picture before, and `exact` says that none was skipped between the two.
    A dissolve or wipe is one `gradual` cut at its end, and lasts from `from_s` to `to_s`.
    """
    if len(tracks["change"]) < 2:
        return []
    new = _new_pictures(tracks["change"], parameters.cuts)
    around = (span[0] - CONTEXT_S, span[1] + CONTEXT_S)
    signature, change, coverage = (
        Track(tracks[name].times_s[new], tracks[name].values[new]).between(*around)
        for name in ("signature", "change", "coverage")
    )
    if len(change) < 2:
        return []
    times_s = change.times_s
    signature, change = _mend_flashes(signature, change, parameters.cuts)
    jumps = _jumps(change, parameters.cuts)
    rows = _without_edge_flashes(jumps, signature, parameters.cuts)
    isolated = np.setdiff1d(jumps, rows[_among_changes(change, rows, parameters.cuts)])
    gradual, abrupt = find_gradual_cuts(signature, change, isolated, parameters.gradual_cuts)
    rows = np.union1d(rows[~inside(gradual, times_s[rows - 1])], abrupt).astype(np.intp)
    rows = rows[~_faint_beside_hole(change, rows, parameters.cuts)]
    exact = coverage.values[rows].astype(bool).tolist()
    cuts = [
        Event("cut", at_s, at_s, {"after_s": after_s, "exact": is_exact})
        for at_s, after_s, is_exact in zip(
            times_s[rows].tolist(), times_s[rows - 1].tolist(), exact, strict=True
        )
    ]
    for from_s, to_s in gradual:
        # Decoding again would not sharpen a cut that has no single frame.
        details = {"after_s": from_s, "exact": True, "gradual": True}
        cuts.append(Event("cut", to_s, to_s, details | {"from_s": from_s, "to_s": to_s}))
    own = (cut for cut in cuts if span[0] <= cut.start_s < span[1])
    return sorted(own, key=lambda cut: cut.start_s)


def cut_density(cuts_s: ArrayLike, duration_s: float, times_s: ArrayLike) -> NDArray[np.float64]:
    """exp(-length of the current shot / DENSITY_SCALE_S). The file's ends count as cuts."""
    inner_s = np.sort(np.asarray(cuts_s, dtype=np.float64))
    lengths_s = np.diff(inner_s, prepend=0.0, append=duration_s).clip(min=0)
    shots = np.searchsorted(inner_s, np.asarray(times_s), side="right")
    return np.exp(-lengths_s[shots] / DENSITY_SCALE_S)


def motion_between_cuts(tracks: Tracks, cuts_s: ArrayLike, gradual: Sequence[Span] = ()) -> Track:
    """`motion` at even times, from the samples that span no cut and touch no `gradual` transition.

    Each shot is filled from its own samples, so a plain mean is a mean over time.
    """
    sampled_s = tracks["look"].times_s
    edges_s = np.sort(np.concatenate([np.ravel(cuts_s), np.ravel(gradual)]))
    middles_s = (sampled_s[1:] + sampled_s[:-1]) / 2
    shots = np.searchsorted(edges_s, sampled_s, side="right")
    kept = (np.diff(shots) == 0) & ~inside(gradual, middles_s)
    measured_speeds = _speeds_over_holes(tracks["motion"].values, np.diff(sampled_s), kept)
    kept &= np.isfinite(measured_speeds)
    if not kept.any():
        return Track(np.empty(0), np.empty(0, np.float32))
    times_s = np.arange(sampled_s[0] + MOTION_STEP_S / 2, sampled_s[-1], MOTION_STEP_S)
    wanted_shots, known_shots = np.searchsorted(edges_s, times_s, side="right"), shots[1:][kept]
    shift_s = 1e6  # shots are moved so far apart that none leaks into the next
    speeds = np.interp(
        times_s + shift_s * wanted_shots,
        middles_s[kept] + shift_s * known_shots,
        measured_speeds[kept],
    )
    measured = np.isin(wanted_shots, known_shots)
    return Track(times_s[measured], speeds[measured].astype(np.float32))


def _speeds_over_holes(
    speeds: NDArray[np.float32], apart_s: NDArray[np.float64], in_shot: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Speeds with those over long holes made comparable, or NaN where they cannot be.

    Over a hole a fast picture leaves the search's reach and looks still, and a slow one wanders.
    """
    is_hole = apart_s > FARTHEST_MOTION_S
    if not (close := in_shot & ~is_hole).any() or is_hole.mean() > 0.8:  # or nothing is better
        return speeds.astype(np.float64)
    rows = np.arange(len(speeds))
    is_in_reach = np.interp(rows, rows[close], speeds[close]) * apart_s < MOTION_REACH
    scaled = speeds * (apart_s / MOTION_INTERVAL_S) ** WANDERING_EXPONENT
    return np.where(is_hole, np.where(is_in_reach, scaled, np.nan), speeds)


def _new_pictures(change: Track, parameters: CutParameters) -> slice | NDArray[np.bool_]:
    """The rows to judge: all, unless the file holds each of its pictures for many frames."""
    plain = np.pad(change.values[:, Change.PLAIN].astype(np.float32), 1)
    own, beside = plain[1:-1], np.maximum(plain[:-2], plain[2:])
    is_new = own > 2 * parameters.min_change
    is_lone = is_new & (own > 5 * beside)
    # No edit keeps up a cut every second for a minute, with nothing moving in between.
    length_s = max(change.times_s[-1] - change.times_s[0], 60)
    if is_lone.sum() < max(0.8 * is_new.sum(), length_s):
        return slice(None)
    is_new[0] = True
    return is_new


def _jumps(change: Track, parameters: CutParameters) -> NDArray[np.intp]:
    """The rows whose change no motion explains, and their neighbours do not lead one to expect."""
    plain, unexplained, recolouring = change.values.astype(np.float32).T
    least = np.maximum(parameters.min_change, parameters.unexplained_share * plain)
    rows = np.flatnonzero(unexplained > least)

    def surprises(block: NDArray[np.intp]) -> list[NDArray[np.float64]]:
        others, stretches = _neighbours(change.times_s, block, parameters)
        return [
            _surprise(changes[block], changes[others] * stretches, parameters)
            for changes in (plain, unexplained, recolouring)
        ]

    blocks = np.array_split(rows, 1 + len(rows) // BLOCK_ROWS)  # to bound the memory
    by_size, by_shape, by_colour = np.concatenate([surprises(block) for block in blocks], axis=1)
    # Between similar views the whole change must stand out. In fast motion the colours tell.
    recoloured = np.sqrt(by_shape * by_colour) * (recolouring[rows] > parameters.min_recolouring)
    surprising = np.maximum(np.minimum(by_size, by_shape), recoloured) > parameters.min_surprise
    far_and_unlike = (
        (change.times_s[rows] - change.times_s[rows - 1] > parameters.far_apart_s)
        & (unexplained[rows] > parameters.far_change)
        & (recolouring[rows] > parameters.far_recolouring)
    )
    rows = rows[surprising | far_and_unlike]
    # One faint jump is an edit within a camera's view. Several in a row are a stuttering picture.
    faint = rows[unexplained[rows] < parameters.clear_change]
    apart = (
        np.diff(change.times_s[faint], prepend=-np.inf, append=np.inf) > parameters.faint_apart_s
    )
    return np.setdiff1d(rows, faint[~(apart[1:] & apart[:-1])])


def _neighbours(
    times_s: NDArray[np.float64], rows: NDArray[np.intp], parameters: CutParameters
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The rows [N, 2, K] on each side, and how their changes scale to each row's interval."""
    fewest, most = AROUND_ROWS
    offsets = np.outer([-1, 1], np.arange(1, most + 1))
    wanted = rows[:, None, None] + offsets
    # Beyond an end of the file, the other side stands in.
    wanted = np.where((wanted < 1) | (wanted >= len(times_s)), wanted[:, ::-1], wanted)
    others = wanted.clip(1, len(times_s) - 1)
    near = abs(times_s[others] - times_s[rows, None, None]) <= parameters.around_s
    intervals_s = np.diff(times_s, prepend=-1.0).clip(min=1e-3)
    ratios = intervals_s[rows, None, None] / intervals_s[others]
    least = parameters.min_interval_ratio * (intervals_s[others] <= parameters.far_apart_s)
    stretches = ratios.clip(min=least) ** parameters.growth_exponent
    return others, stretches * ((near | (abs(offsets) <= fewest)) & (others == wanted))


def _surprise(
    changes: NDArray[np.float32], around: NDArray[np.float64], parameters: CutParameters
) -> NDArray[np.float64]:
    """Each change [N] as a multiple of those around it [N, 2, K]."""
    # The largest on each side may be a flash or another cut.
    calmer, busier = np.sort(np.sort(around, axis=2)[..., -2], axis=1).T + parameters.change_noise
    # A cut out of fast motion stands out on one side only, but so does the start of a pan.
    bonus = (busier / calmer).clip(max=parameters.max_lopsidedness) ** parameters.lopsided_exponent
    return changes / busier * np.clip(changes / busier - 1, 0, 1) * bonus


def _faint_beside_hole(
    change: Track, rows: NDArray[np.intp], parameters: CutParameters
) -> NDArray[np.bool_]:
    """Whether each jump is faint, and has too few pictures around it to be told from motion."""
    times_s = change.times_s
    is_hole = np.diff(times_s, prepend=times_s[0], append=times_s[-1]) > parameters.far_apart_s
    is_faint = change.values[rows, Change.UNEXPLAINED] < parameters.clear_change
    return is_faint & (is_hole[rows] | is_hole[rows + 1])


def _among_changes(
    change: Track, rows: NDArray[np.intp], parameters: CutParameters
) -> NDArray[np.bool_]:
    """Whether the palette also changes beside each row, as when a wipe is seen in few frames."""
    recolouring = np.pad(change.values[:, Change.RECOLOURING], 2)
    beside = recolouring[rows[:, None] + np.array([0, 1, 3, 4])].max(1)
    return beside > parameters.beside_share * recolouring[rows + 2]


def _mend_flashes(
    signature: Track, change: Track, parameters: CutParameters
) -> tuple[Track, Track]:
    """Copies in which the few frames that interrupt a shot are replaced by the one before them."""
    times_s, pictures, changes = signature.times_s, signature.values.copy(), change.values.copy()
    for row in np.flatnonzero(changes[:, Change.RECOLOURING] > parameters.min_flash):
        last = np.searchsorted(times_s, times_s[row] + parameters.longest_flash_s, side="right")
        away = distances(pictures[row : last + 1], pictures[row - 1])
        if not len(returns := np.flatnonzero(away < parameters.flash_return_share * away[0])):
            continue
        end = row + returns[0]
        pictures[row:end], changes[row:end] = pictures[row - 1], 0
        palettes = np.sort(pictures[[row - 1, end], SIGNATURE_PLANES[0]], axis=1)
        if distances(*palettes) < parameters.min_flash:  # or the flash hides a cut
            changes[end] = 0
    return Track(times_s, pictures), Track(times_s, changes)


def _without_edge_flashes(
    rows: NDArray[np.intp], track: Track, parameters: CutParameters
) -> NDArray[np.intp]:
    """Drop flashes at a cut or an end of the file, which never return but light every cell."""
    times_s, signature = track.times_s, track.values
    luma = SIGNATURE_PLANES[0]
    rises = signature[rows, luma].astype(np.int16) - signature[rows - 1, luma]
    firsts, lasts = np.append(0, rows), np.append(rows, len(times_s)) - 1
    brief = times_s[lasts] - times_s[firsts] < parameters.longest_flash_s
    up, down = (np.stack([rises, -rises]) > parameters.min_flash).mean(
        2
    ) > parameters.flash_cell_share
    lit = brief[1:] & up
    dimmed = brief[:-1] & down & ~np.append(False, lit)[:-1]
    return rows[~lit & ~dimmed]


def with_exact_times(cuts: list[Event], located: Track | None) -> list[Event]:
    """Move each cut that was decoded again onto its first frame."""
    exact_s = dict(zip(located.times_s, located.values.tolist(), strict=True)) if located else {}
    return [
        replace(cut, start_s=time_s, end_s=time_s, details={**cut.details, "exact": True})
        if (time_s := exact_s.get(cut.start_s)) is not None
        else cut
        for cut in cuts
    ]
