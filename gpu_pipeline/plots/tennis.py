"""Pictures of a tennis point: the path on a court diagram, and what was found in one frame."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Track, resample
from gpu_pipeline.decoding.batches import FrameBatch
from gpu_pipeline.decoding.sampler import FrameSampler
from gpu_pipeline.delivery.resolver import locate
from gpu_pipeline.kernels.video.colour import to_rgb
from gpu_pipeline.kernels.video.flow_histograms import changed_pixels
from gpu_pipeline.media.probe import WHOLE_PICTURE, probe_analysed
from gpu_pipeline.plots import save_figure
from gpu_pipeline.ranking.season import rank
from gpu_pipeline.sports.tennis import DECLARATION
from gpu_pipeline.sports.tennis.court import COURT_SIZE, CourtFitter
from gpu_pipeline.sports.tennis.geometry import DOUBLES_M, LINES_M
from gpu_pipeline.sports.tennis.rally import FLOW_INTERVAL_S, PlayerFlow, player_flow, shown_aspect
from gpu_pipeline.sports.tennis.trajectory import player_path, to_picture

SHOWN_SIZE = (1280, 720)
TRAIL_S = 2.0
ARROW_EVERY_PX = 2
SIDE_MARKERS = {"left": ("<", "#ffd23f"), "right": (">", "#ff6b9d")}


def plot_point(archive: str | Path, game: str, time_s: float, output: str | Path) -> None:
    """Draw the near player's path and swings in the point that holds this time."""
    stored = _tennis_archive(archive, game)
    plays = rank(archive, game=game, top=0)
    point = next((play for play in plays if play.start_s <= time_s < play.end_s), None)
    if point is None:
        nearest = min(plays, key=lambda play: abs(play.start_s - time_s), default=None)
        hint = f"; the nearest runs from {nearest.start_s:.2f} s" if nearest else ""
        raise UsageError(f"{game!r} has no point at {time_s:g} s{hint}.")
    events = stored.events(game)

    figure = Figure(figsize=(7.5, 8), layout="constrained")
    axes, panel = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_court(axes)
    title = f"{game}: the point from {point.start_s:.1f} to {point.end_s:.1f} s"
    figure.suptitle(title, parse_math=False, wrap=True)
    shot, tracks = _shot_at(events, point.start_s), stored.tracks(game, ["player"])
    if shot and (path_m := player_path(tracks, *shot).between(point.start_s, point.end_s)):
        axes.plot(*path_m.values.T, color="white", linewidth=0.8, alpha=0.7)
        dots = axes.scatter(*path_m.values.T, c=path_m.times_s, s=16, cmap="plasma", zorder=3)
        figure.colorbar(dots, ax=axes, location="bottom", shrink=0.7, label="time (s)")
        during = [event for event in events if point.start_s <= event.start_s < point.end_s]
        swings = [event for event in during if event.kind == "swing"]
        for side, (marker, colour) in SIDE_MARKERS.items():
            times_s = [e.details["contact_s"] for e in swings if e.details["side"] == side]
            x_m, y_m = resample(path_m, times_s).T
            label = f"{side} swings: {len(times_s)}"
            axes.scatter(x_m, y_m, 110, colour, marker=marker, ec="black", zorder=4, label=label)
        axes.legend(loc="upper center")
    values = ((feature, point.features.get(feature.name)) for feature in DECLARATION.features)
    lines = [
        f"{feature.label}\n    {'missing' if value is None else f'{value:.2f} {feature.unit}'}"
        for feature, value in values
    ]
    panel.axis("off")
    panel.text(0, 1, "\n\n".join([*lines, point.note or ""]), va="top", wrap=True)
    save_figure(figure, output)


def plot_frame(archive: str | Path, game: str, time_s: float, output: str | Path) -> None:
    """Draw the fitted court, the near player and the optical flow on the picture at this time."""
    stored = _tennis_archive(archive, game)
    record = stored.game(game)
    if not 0 <= time_s < (record.duration_s or 0):
        raise UsageError(f"Choose a time from 0 to {record.duration_s:.1f} s.")
    tracks = stored.tracks(game, ["keyframes", "court", "player"])
    info = probe_analysed(record, locate(stored, record))
    with FrameSampler(info, tracks["keyframes"]) as sampler:
        start_s = max(0.0, min(time_s, (record.duration_s or 0) - 1.5 / info.rate))
        shown, small = (
            next(sampler.pictures(start_s, start_s + 2.5 * FLOW_INTERVAL_S, size), None)
            for size in (SHOWN_SIZE, COURT_SIZE)
        )
    if shown is None or small is None:
        raise UsageError(f"{game!r} has no picture at {time_s:g} s.")
    aspect = shown_aspect(info, WHOLE_PICTURE)
    figure = Figure(figsize=(6.5 * aspect + 4, 7), layout="constrained")
    axes, closer = figure.subplots(1, 2, width_ratios=(6.5 * aspect, 4))
    for each in (axes, closer):
        each.imshow(_first_picture(shown), extent=(0, 1, 1, 0), aspect=1 / aspect)
        each.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[])
    closer.set_visible(False)

    found = "not in play"
    if shot := _shot_at(stored.events(game), time_s):
        court, path_m = tracks["court"].between(*shot), player_path(tracks, *shot)
        found = _draw_findings(axes, closer, small, court, path_m, aspect)
    axes.set_title(f"{game} at {shown.times_s[0]:.2f} s: {found}", parse_math=False, wrap=True)
    save_figure(figure, output)


def _tennis_archive(archive: str | Path, game: str) -> Archive:
    stored = Archive(archive)
    record = stored.game(game)
    if not record.frames:
        raise UsageError(f"{game!r} has nothing to plot: {record.reason}")
    if record.sport != "tennis":
        raise UsageError(f"{game!r} was analysed as {record.sport}; only tennis has a court.")
    return stored


def _shot_at(events: list[Event], time_s: float) -> Span | None:
    shots = ((event.start_s, event.end_s) for event in events if event.kind == "in_play")
    return next((shot for shot in shots if shot[0] <= time_s < shot[1]), None)


def _draw_court(axes: Axes) -> None:
    axes.set(xlim=(-10, 10), ylim=(-19, 17), aspect=1, facecolor="#33608c")
    axes.set(xticks=range(-10, 11, 5), xlabel="across the court (m)", ylabel="from the net (m)")
    axes.add_collection(LineCollection(list(LINES_M), colors="white", linewidths=1.2))
    axes.hlines(0, -DOUBLES_M - 0.9, DOUBLES_M + 0.9, colors="black", linewidths=2.5)


def _draw_findings(
    axes: Axes, closer: Axes, small: FrameBatch, court: Track, path_m: Track, aspect: float
) -> str:
    """Draw whatever is known at the time of the first picture, and say what that is."""
    rows = [0, int(np.abs(small.times_s - small.times_s[0] - FLOW_INTERVAL_S).argmin())]
    time_s = small.times_s[0]
    corners = resample(court, small.times_s[rows]).reshape(2, 4, 2)
    if np.isnan(corners).any():
        return "in play, but no court was fitted"
    axes.add_collection(
        LineCollection(list(to_picture(corners[0], LINES_M)), colors="#ff2fd0", lw=1)
    )
    feet_m = resample(path_m, [time_s])
    if np.isnan(feet_m).any():
        return "the court, but no player"
    trail = to_picture(corners[0], [*path_m.between(time_s - TRAIL_S, time_s).values, *feet_m])
    axes.plot(*trail.T, color="yellow", marker="o", markevery=[-1], mec="black")
    homographies = CourtFitter("cpu").through(torch.tensor(corners).float())
    flow = player_flow(small.luma[rows], homographies, torch.tensor(feet_m).float(), aspect)
    _draw_flow(axes, closer, flow)
    return "the near player is at ({:.1f}, {:.1f}) m".format(*feet_m[0])


def _draw_flow(axes: Axes, closer: Axes, found: PlayerFlow) -> None:
    left, top, right, bottom = found.boxes[0].tolist()
    height, width = found.before.shape[1:]
    step_x, step_y = (right - left) / width, (bottom - top) / height
    rows, columns = np.nonzero(changed_pixels(found.before, found.after)[0].numpy() > 0.3)
    drawn = (rows % ARROW_EVERY_PX == 0) & (columns % ARROW_EVERY_PX == 0)
    rows, columns = rows[drawn], columns[drawn]
    across, down = found.flow[0].numpy()[:, rows, columns]
    x, y = left + (columns + 0.5) * step_x, top + (rows + 0.5) * step_y
    for each, thickness in ((axes, 0.0008), (closer, 0.006)):
        arrows = (x, y, across * step_x, down * step_y)
        each.quiver(*arrows, color="lime", angles="xy", scale_units="xy", scale=1, width=thickness)
    axes.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color="yellow"))
    closer.set(xlim=(left, right), ylim=(bottom, top), title="optical flow", visible=True)


def _first_picture(batch: FrameBatch) -> NDArray[np.float32]:
    chroma = batch.chroma[:1].repeat_interleave(2, 2).repeat_interleave(2, 3)
    return to_rgb(batch.luma[:1], chroma)[0].permute(1, 2, 0).numpy()
