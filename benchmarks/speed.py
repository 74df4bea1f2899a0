"""python -m benchmarks.speed [ROW...] [--length S] [--chart PNG]: speed beside PySceneDetect.

Whole processes with default settings, each held to one core, on looped real broadcasts.
"""

import argparse
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from benchmarks.datasets.broadcasts import source
from benchmarks.harness.figures import Figure, at_least, report
from benchmarks.harness.processes import (
    Cost,
    all_cores,
    cache_in_memory,
    cost_of,
    cost_of_run,
    hardware,
    program,
)
from benchmarks.synthetic import encodings
from benchmarks.synthetic.encodings import OFF_AIR, reencoded
from benchmarks.synthetic.splices import looped
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.decoding.routes import nvdec_can_decode
from gpu_pipeline.extractors.video import GeneralVideoExtractor
from gpu_pipeline.media.packets import DecodeOptions
from gpu_pipeline.media.probe import probe

LENGTH_S = 600
PEER, OURS = "PySceneDetect", "highlights"
NVDEC_SAMPLE_S = 40.0


class Row(NamedTuple):
    name: str
    make: Callable[[], Path]
    least_speed: float  # as a multiple of the peer's


def _off_air_as(encoding: encodings.Encoding, least_speed: float) -> Row:
    return Row(encoding.name, lambda: reencoded(OFF_AIR, encoding), least_speed)


ROWS = {
    "1080i": Row("1080i H.264, off air", lambda: source(OFF_AIR), 4),
    "720p60": _off_air_as(encodings.H264_720P60, 4),
    "mpeg2": _off_air_as(encodings.MPEG2_1080I, 4),
    "xdcam": _off_air_as(encodings.XDCAM_HD422, 4),
    "long-gops": _off_air_as(encodings.LONG_GOPS, 2),
    "no-b-frames": _off_air_as(encodings.NO_B_FRAMES, 2),
    "tennis": Row(
        "tennis, 720p25 H.264", lambda: reencoded("tennis_paris", encodings.H264_720P25, 75), 2
    ),
    "cricket": Row("cricket, 720p25 H.264", lambda: source("cricket_csk-kkr", "hd"), 4),
}
TOOLS: dict[str, Callable[[Path, Sequence[int]], Cost]] = {
    PEER: lambda path, cores: cost_of(
        program("scenedetect"), "-q", "-i", path, "detect-adaptive", cores=cores
    ),
    OURS: lambda path, cores: cost_of_run(path, cores=cores),
}


def side_by_side(paths: dict[Row, Path]) -> Iterator[tuple[Row, dict[str, Cost]]]:
    """Each source's costs as in a season: every core is busy, with one process."""
    free: SimpleQueue[int] = SimpleQueue()
    for core in all_cores():
        free.put(core)

    def measure(row: Row, tool: str) -> Cost:
        core = free.get()
        try:
            cache_in_memory(paths[row])
            return TOOLS[tool](paths[row], [core])
        finally:
            free.put(core)

    with ThreadPoolExecutor(len(all_cores())) as pool:
        jobs = {row: {tool: pool.submit(measure, row, tool) for tool in TOOLS} for row in paths}
        for row, own in jobs.items():
            yield row, {tool: job.result() for tool, job in own.items()}


def nvdec_share(path: Path) -> float | None:
    """The share of the first frames that NVDEC's schedule decodes, as counted on the CPU."""
    info = probe(str(path))
    if not nvdec_can_decode(info):
        return None
    options = DecodeOptions(drop_reference_b_frames=False)
    found = extract(info, [GeneralVideoExtractor()], [], options, (0.0, NVDEC_SAMPLE_S))
    return found.frames_decoded / found.frames


def figures(paths: dict[Row, Path], image: Path | None) -> Iterator[Figure]:
    speeds = {}
    for row, costs in side_by_side(paths):
        length_s = probe(str(paths[row])).duration_s
        speeds[row] = costs[PEER].cpu_s / costs[OURS].cpu_s
        spent = "; ".join(
            f"{tool} {cost.cpu_s:.1f} CPU s, {cost.wall_s:.1f} s elapsed"
            for tool, cost in costs.items()
        )
        name = f"{row.name}: times {PEER}'s speed"
        yield Figure(name, speeds[row], at_least(row.least_speed), spent)
        real_time = length_s / costs[OURS].cpu_s
        yield Figure(f"{row.name}: times real time", real_time, None, f"{length_s:.0f} s")
    for row, path in paths.items():
        if (share := nvdec_share(path)) is not None:
            yield Figure(f"{row.name}: share of frames for NVDEC", share)
    if image:
        chart(speeds, image)


def chart(speeds: dict[Row, float], path: Path) -> None:
    import matplotlib.figure

    figure = matplotlib.figure.Figure(figsize=(8, 0.45 * len(speeds) + 1), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row.name for row in speeds], list(speeds.values()), 0.6, color="#0b6e4f")
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="#d9822b")
    axes.invert_yaxis()
    axes.set_xlabel(f"The whole analysis, in times the speed of {PEER}'s cuts, on one core")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def at_length(rows: Iterable[Row], length_s: float) -> dict[Row, Path]:
    made = {row: row.make() for row in rows}
    return {
        row: looped(once, math.ceil(length_s / probe(str(once)).duration_s))
        for row, once in made.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; or all")
    parser.add_argument("--length", type=float, default=LENGTH_S, help="seconds, at the least")
    parser.add_argument("--prepare", action="store_true", help="only make the footage")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"unknown rows: {', '.join(sorted(unknown))}")
    paths = at_length((ROWS[name] for name in arguments.rows or ROWS), arguments.length)
    if not arguments.prepare:
        print(f"One core each, on {hardware()}\n")
        report(figures(paths, arguments.chart))


if __name__ == "__main__":
    main()
