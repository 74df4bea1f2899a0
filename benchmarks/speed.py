"""python -m benchmarks.speed [--only WORD] [--cores N] [--chart PNG]: CPU time beside peers."""

import argparse
import math
import sys
import tempfile
from pathlib import Path

from benchmarks.broadcasts import FORMATS, baseball, looped, tennis
from benchmarks.processes import Cost, cost_of, hardware, program
from gpu_pipeline.media.probe import probe

LENGTH_S = 600
BARE_DECODE = """
import av, sys
container = av.open(sys.argv[1])
container.streams.video[0].thread_count = 1  # the least CPU time
for frame in container.decode(video=0):
    pass
"""
PEER = "PySceneDetect, cuts only"
OURS = "highlights"


def costs(source: Path, cores: int | None) -> dict[str, Cost]:
    def ours(*options: str) -> Cost:
        with tempfile.TemporaryDirectory() as archive:
            run = (program("highlights"), "run", source, "--out", archive, "--device", "cpu")
            return cost_of(*run, *options, cores=cores)

    return {
        OURS: ours(),
        "highlights --every-frame": ours("--every-frame"),
        "bare PyAV decode": cost_of(sys.executable, "-c", BARE_DECODE, source, cores=cores),
        PEER: cost_of(program("scenedetect"), "-q", "-i", source, "detect-adaptive", cores=cores),
        "decord, same kernels": ours("--decoder", "decord"),
    }


def chart(results: dict[str, dict[str, Cost]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.3 * len(results) + 1), layout="constrained")
    axes = figure.subplots()
    colours = ("#0b6e4f", "#7fc8a9", "#c9ccd1", "#d9822b", "#6b7280")
    for index, (tool, colour) in enumerate(zip(next(iter(results.values())), colours, strict=True)):
        shares = [row[tool].cpu_s / row[PEER].cpu_s for row in results.values()]
        places = [row + 0.17 * (index - 2) for row in range(len(results))]
        bars = axes.barh(places, shares, 0.16, label=tool, color=colour)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    axes.set_xlabel("CPU time as a share of PySceneDetect's (shorter is faster)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="rows whose name contains this")
    parser.add_argument("--cores", type=int, help="hold every process to this many cores")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    makers = {name: lambda name=name: baseball(name) for name in FORMATS}
    makers["tennis, 720p29.97 H.264"] = tennis
    print(f"CPU seconds (wall seconds) on {arguments.cores or 'all'} of {hardware()}\n")
    results: dict[str, dict[str, Cost]] = {}
    for name in (name for name in makers if arguments.only in name):
        once = makers[name]()
        source = looped(once, math.ceil(LENGTH_S / probe(str(once)).duration_s))
        row = results[name] = costs(source, arguments.cores)
        if len(results) == 1:
            print(f"| source | seconds | {' | '.join(row)} | share of PySceneDetect |")
            print("|---" * (len(row) + 3) + "|")
        cells = " | ".join(f"{cost.cpu_s:.1f} ({cost.wall_s:.1f})" for cost in row.values())
        length_s, share = probe(str(source)).duration_s, row[OURS].cpu_s / row[PEER].cpu_s
        print(f"| {name} | {length_s:.0f} | {cells} | {share:.2f} |", flush=True)
    if arguments.chart:
        chart(results, arguments.chart)


if __name__ == "__main__":
    main()
