"""python -m benchmarks.scaling [game] [follow] [steps] [cores] [memory] [day]

More cores, longer games, and games that are still being recorded.
"""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from benchmarks.datasets.broadcasts import source
from benchmarks.harness.cache import cache_folder, encoded
from benchmarks.harness.figures import Figure, at_least, at_most, exactly, report
from benchmarks.harness.processes import all_cores, cache_in_memory, cost_of, cost_of_run, program
from benchmarks.synthetic.encodings import H264_720P25, OFF_AIR, reencoded
from benchmarks.synthetic.recorder import Recorder
from benchmarks.synthetic.splices import baseball, copies, looped
from gpu_pipeline import rank, run
from gpu_pipeline.core.errors import HighlightsError
from gpu_pipeline.ingest.following import STEP_EVERY_S
from gpu_pipeline.media.probe import MAX_DURATION_S, probe

GAMES = 6
HEAD_START_S, FOLLOWED_S = 120, 160
MOVED_S = 3.0  # a play whose start is revised by less was listed already
STEP_S = 10
WRITTEN_S = {"10 minutes": 600, "2.5 hours": 9000}


def plays(archive: Path) -> dict[str, tuple[float, ...]]:
    with suppress(HighlightsError):  # it may not be there yet
        found = rank(archive, top=10_000)
        return {one.id: (one.start_s, one.end_s, one.clip_start_s, one.clip_end_s) for one in found}
    return {}


def game() -> Iterator[Figure]:
    """One game as a whole process, on one core and on two."""
    off_air, tennis = source(OFF_AIR), reencoded("tennis_paris", H264_720P25, 75)
    for name, path, target in (
        ("an hour of 1080i", looped(off_air, 92), at_least(1.8)),
        ("10 minutes of 1080i", looped(off_air, 16), at_least(1.8)),
        ("10 minutes of tennis at 720p", looped(tennis, 8), at_least(1.8)),
        ("4 minutes of 1080i", looped(off_air, 6), None),
        ("4 minutes of tennis at 360p", source("tennis_paris"), None),
    ):
        cache_in_memory(path)
        walls_s, found = [], []
        for count in (1, 2):
            with tempfile.TemporaryDirectory() as out:
                command = (program("highlights"), "run", path, "--out", out, "--device", "cpu")
                walls_s.append(cost_of(*command, cores=all_cores()[:count]).wall_s)
                found.append(set(plays(Path(out)).values()))
        one_s, two_s = walls_s
        seconds = f"{one_s:.1f} s against {two_s:.1f} s"
        yield Figure(f"{name}: 2 cores against 1", one_s / two_s, target, seconds)
        differing = len(found[0] ^ found[1])
        yield Figure(f"{name}: plays that differ", differing, exactly(0), f"{len(found[0])} plays")


def follow() -> Iterator[Figure]:
    """Record cricket in real time, and see how long after its clip each play is first listed."""
    once = source("cricket_rr-gt")
    slowest_s = []
    for hour, loops in (("first", 0), ("third", 23)):
        delays_s = _delays_s(looped(once, 24), HEAD_START_S + loops * probe(str(once)).duration_s)
        slowest_s.append(max(delays_s, default=float("inf")))
        name = f"seconds from a clip's end to its listing, at most, in the {hour} hour"
        each = " ".join(f"{delay_s:.1f}" for delay_s in delays_s)
        yield Figure(name, slowest_s[-1], at_most(30), each)
    yield Figure("seconds more in the third hour", slowest_s[1] - slowest_s[0], at_most(0))


def _delays_s(footage: Path, head_start_s: float) -> list[float]:
    listed_s: dict[float, float] = {}  # by the play's start
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "live.ts"), Path(folder, "archive")
        recorder = Recorder(footage, path)
        recorder.write_until(head_start_s)
        run(path, out)
        command = [program("highlights"), "run", path, "--out", out, "--follow"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            started = time.monotonic()
            try:
                while (elapsed_s := time.monotonic() - started) < FOLLOWED_S:
                    recorder.write_until(now_s := head_start_s + elapsed_s)
                    for start_s, *_ in plays(out).values():
                        listed_s.setdefault(start_s, now_s)
                    time.sleep(0.5)
            finally:
                process.send_signal(signal.SIGTERM)
        ends_s = {start_s: end_s for start_s, *_, end_s in plays(out).values()}
    return [
        min(at_s for key, at_s in listed_s.items() if abs(key - start_s) < MOVED_S) - end_s
        for start_s, end_s in ends_s.items()
        if end_s > head_start_s and any(abs(key - start_s) < MOVED_S for key in listed_s)
    ]


def steps() -> list[Figure]:
    """The CPU time of one step of a followed game, early and in its third hour."""
    from gpu_pipeline.analysis.game import make_parts

    costs_s = []

    def in_steps(jobs, load, placement, watcher, more):
        for written_s in WRITTEN_S.values():
            for step in range(3):
                recorder.write_until(written_s + step * STEP_S)
                time.sleep(STEP_EVERY_S)
                started_s = time.process_time()
                yield from (make_parts(load(job), threads=1) for job in [*jobs, *more()])
                jobs = []
            costs_s.append(time.process_time() - started_s)
        raise KeyboardInterrupt

    with (
        tempfile.TemporaryDirectory() as folder,
        patch("gpu_pipeline.api.run.dispatch", in_steps),
        suppress(KeyboardInterrupt),
    ):
        recorder = Recorder(looped(source("cricket_rr-gt"), 24), Path(folder, "live.ts"))
        run(folder, Path(folder, "archive"), follow=True, device="cpu")
    return [
        Figure(f"CPU seconds for {STEP_S} s more, after {when}", cost_s, at_most(STEP_S))
        for when, cost_s in zip(WRITTEN_S, costs_s, strict=True)
    ]


def cores() -> list[Figure]:
    season = copies(looped(baseball("720p59.94 H.264"), 5), GAMES)
    one, two = (cost_of_run(season, cores=all_cores()[:count]) for count in (1, 2))
    seconds = f"{one.wall_s:.0f} s against {two.wall_s:.0f} s"
    return [
        Figure(f"{GAMES} games: 2 cores against 1", one.wall_s / two.wall_s, at_least(1.8), seconds)
    ]


def memory() -> list[Figure]:
    hd = baseball("1080p29.97 H.264")
    small = encoded(cache_folder() / "baseball-360p.mp4", "-i", hd, "-s", "640x360")
    short, long = cost_of_run(looped(small, 8)), cost_of_run(looped(small, 83))
    megabytes = f"{short.peak_mb:.0f} MB against {long.peak_mb:.0f} MB"
    return [
        Figure("peak MB, 1080p", cost_of_run(hd).peak_mb, at_most(1500)),
        Figure(
            "3 hours against 17 minutes, 360p",
            long.peak_mb / short.peak_mb,
            at_most(1.15),
            megabytes,
        ),
    ]


def day() -> list[Figure]:
    """The longest recording that is accepted. Its tracks are as large at any size of picture."""
    shrunk = ("-s", "256x144", "-ar", 16_000, "-ac", 1, "-crf", 30)
    tiny = encoded(
        cache_folder() / "baseball-144p.mp4", "-i", baseball("1080p29.97 H.264"), *shrunk
    )
    longest = looped(tiny, int(MAX_DURATION_S / probe(str(tiny)).duration_s) - 1)
    cost = cost_of_run(longest, cores=all_cores()[:1])
    return [Figure("peak MB, 24 hours on one worker", cost.peak_mb, at_most(1500))]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (game, follow, steps, cores, memory, day)}
    report(figure for name in sys.argv[1:] or parts for figure in parts[name]())
