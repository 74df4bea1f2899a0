"""python -m benchmarks.devices [--require-gpu] [--clip FILE]: the CPU beside the GPU.

Each kernel, all picture meters together, and whole seasons. Without a GPU only the CPU's half runs.
It needs no `ffmpeg` program: seasons are made by repeating one clip's packets.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import av
import torch

import gpu_pipeline
from benchmarks import comparison
from benchmarks.figures import Figure, print_figures, topics
from gpu_pipeline.demo.baseball import write_baseball_game
from gpu_pipeline.detectors.breaks import break_meters
from gpu_pipeline.detectors.picture_meter import GeneralPictureMeter
from gpu_pipeline.media.batches import FrameBatch
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.reader import GameReader
from gpu_pipeline.sports.table import SPORTS

DECODE_ONLY = """
import sys
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.reader import GameReader
import time
started = time.perf_counter()
for _ in GameReader(probe(sys.argv[1])):
    pass
print(time.perf_counter() - started)
"""


def calls_a_second(call: Callable[[], object], device: str) -> float:
    def timed(calls: int) -> float:
        started = time.perf_counter()
        for _ in range(calls):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - started

    timed(2)
    calls = max(1, int(0.3 / timed(1)))
    return calls / timed(calls)


def kernel_figures(device: str) -> list[Figure]:
    return [
        Figure(f"{device}: {name}, {unit}/s", items * calls_a_second(call, device), "")
        for topic in topics("benchmarks.kernels")
        for name, (call, items, unit) in topic.cases(device).items()
    ]


def meter_figure(clip: Path, device: str) -> Figure:
    """Every picture meter of a baseball game, on batches as the default schedule makes them."""
    reader = GameReader(probe(str(clip)), device)
    batches = [item for item in reader if isinstance(item, FrameBatch)]

    def measure() -> None:
        meters = [GeneralPictureMeter(), *break_meters()[0], *SPORTS["baseball"]().picture_meters()]
        for lap in range(5):
            for batch in batches:
                later = replace(batch, times_s=batch.times_s + lap * reader.duration_s)
                for meter in meters:
                    meter.add(later)
        for meter in meters:
            meter.finish()

    rate = 5 * sum(map(len, batches)) * calls_a_second(measure, device)
    return Figure(f"{device}: all picture meters, frames/s", rate, "50,000 on an H100")


def repeat(clip: Path, target: Path, length_s: float) -> None:
    """The clip's packets over and over. The target's name goes into it, so no two are alike."""
    lap_s = probe(str(clip)).duration_s
    with av.open(str(clip)) as source, av.open(str(target), "w") as output:
        output.metadata["comment"] = target.name
        streams = [*source.streams.video[:1], *source.streams.audio[:1]]
        copies = {stream.index: output.add_stream_from_template(stream) for stream in streams}
        for lap in range(max(1, round(length_s / lap_s))):
            source.seek(0)
            for packet in source.demux(streams):
                if packet.pts is not None and 0 <= packet.pts * packet.time_base < lap_s - 0.03 * (
                    packet.stream.type == "audio"
                ):
                    shift = round(lap * lap_s / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = copies[packet.stream.index]
                    output.mux(packet)


def decoding_speed(game: Path, cores: int) -> float:
    """Times real time when every core does nothing but read one game."""
    command = [sys.executable, "-c", DECODE_ONLY, str(game)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    readers = [subprocess.Popen(command, stdout=-1, env=one_thread) for _ in range(cores)]
    return sum(probe(str(game)).duration_s / float(reader.communicate()[0]) for reader in readers)


def season_figures(clip: Path, devices: list[str], length_s: float) -> list[Figure]:
    cores, found = len(os.sched_getaffinity(0)), []
    with tempfile.TemporaryDirectory() as scratch:
        season = Path(scratch) / "season"
        season.mkdir()
        games = [season / f"game-{number}{clip.suffix}" for number in range(2 * cores)]
        for game in games:
            repeat(clip, game, length_s)
        ceiling = f"its cores decode {decoding_speed(games[0], cores):.0f}x"
        for device in devices:
            archive = Path(scratch) / device
            wall_s = gpu_pipeline.run(season, archive, device=device).wall_s
            records = gpu_pipeline.status(archive)
            routes = ", ".join(sorted({f"{r.status} by {r.route}" for r in records}))
            speed = sum(record.duration_s or 0 for record in records) / wall_s
            name = f"{device}: {len(games)} games of {clip.name} ({routes}), x real time"
            found.append(Figure(name, speed, "360 on an H100 for 1080p29.97 H.264", ceiling))
    if "cuda" in devices:
        pair = [comparison.analyse(clip, device=device) for device in devices]
        found.append(
            Figure("rank correlation of devices", comparison.rank_correlation(*pair), "0.98")
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--require-gpu", action="store_true")
    parser.add_argument("--clip", type=Path, action="append", help="default: the demo's baseball")
    parser.add_argument("--game-seconds", type=float, default=600)
    arguments = parser.parse_args()
    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    if arguments.require_gpu and "cuda" not in devices:
        raise SystemExit("No GPU was found.")
    print(f"GPU: {torch.cuda.get_device_name() if 'cuda' in devices else 'none'}\n")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        clips = arguments.clip or [Path(scratch) / "synthetic.mp4"]
        if not arguments.clip:
            write_baseball_game(clips[0], 0)
        found = [figure for device in devices for figure in kernel_figures(device)]
        found += [meter_figure(clips[0], device) for device in devices]
        for clip in clips:
            found += season_figures(clip, devices, arguments.game_seconds)
    print_figures(found)


if __name__ == "__main__":
    main()
