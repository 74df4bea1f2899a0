"""How long a user waits, on a stored season and on a few games. Linux only.

    python -m benchmarks.interactive [commands] [calls] [search] [page]

The plays are random, but one more game, whose plays rank first, is real footage as XDCAM HD422.
"""

import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from playwright.sync_api import Page

import gpu_pipeline as highlights
from benchmarks.datasets.broadcasts import source
from benchmarks.harness.browser import chromium, review_server
from benchmarks.harness.figures import Figure, Target, at_most, report
from benchmarks.harness.processes import Cost
from benchmarks.synthetic.numbered import described
from benchmarks.synthetic.seasons import captioned_season, stored_season
from benchmarks.synthetic.splices import baseball
from gpu_pipeline.archive.writer import ArchiveWriter
from gpu_pipeline.core.csv import write_csv
from gpu_pipeline.core.games import GameResult
from gpu_pipeline.core.segments import Segment

SIZES = {"season": (2430, 700_000), "ten games": (10, 2900)}  # games and plays
REAL_GAME = "soccer_bundesliga"
REPEATS = 3
EARLIER_VOTES = 200
SCORED_PLAYS = 1000
CLIP_S = 15.0
# The kernel's ru_maxrss would count this process's memory, which the child starts as a copy of.
REPORTING_MEMORY = (
    "import atexit, sys; atexit.register(lambda: print(open('/proc/self/status').read(), "
    "file=sys.stderr)); from gpu_pipeline.cli import main; main()"
)
IS_PLAYING = """(before) => {
    const player = document.getElementById("player");
    return player.src !== before && player.currentTime > 0;
}"""


Wait = tuple[str, Target | None, Target | None, list[Cost]]  # with targets in seconds and MB


def figures(parts: Sequence[str]) -> Iterator[Figure]:
    for size, (games, plays) in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            archive = shutil.copytree(stored_season(games, plays), Path(scratch, "season"))
            _vote_and_train(archive, archive.with_name("scores.csv"))
            _add_master(archive)
            for part in (one for one in parts if one != "search" or size == "season"):
                for name, seconds, memory, costs in PARTS[part](archive):
                    wall_s = statistics.median(cost.wall_s for cost in costs)
                    cpu_s = statistics.median(cost.cpu_s for cost in costs)
                    peak_mb = max(cost.peak_mb for cost in costs)
                    yield Figure(f"{size}: {name}, seconds", wall_s, seconds, f"{cpu_s:.2f} CPU s")
                    if peak_mb:
                        yield Figure(f"{size}: {name}, peak MB", peak_mb, memory)


def commands(archive: Path) -> Iterator[Wait]:
    quick, ranking, other = (at_most(0.5), None), (at_most(3), at_most(1000)), (None, None)
    *games, master = highlights.status(archive)
    analysed = shutil.copytree(archive, archive.with_name("analysed"))
    highlights.run(source(REAL_GAME), analysed, device="cpu", workers=1)
    scores, best = archive.with_name("scores.csv"), highlights.rank(archive, top=1)[0].id
    edl, plot, reel = (archive.with_name(name) for name in ("cut.edl", "plot.png", "reel.mp4"))
    for name, targets, arguments in (
        ("`--help`", quick, ["--help"]),
        ("`inspect`", other, ["inspect", master.source]),
        ("`status`", quick, ["status", archive]),
        ("`run`, with nothing new", other, ["run", source(REAL_GAME), "--out", analysed]),
        ("`events`", other, ["events", analysed, REAL_GAME]),
        ("`plot`", other, ["plot", analysed, REAL_GAME, "-o", plot]),
        ("`rank`", ranking, ["rank", archive]),
        ("`rank --user`, trained", ranking, ["rank", archive, "--user", "editor"]),
        ("`feedback`", other, ["feedback", archive, "--user", "editor", "--keep", best]),
        ("`export`", other, ["export", archive, "--game", master.game, "-o", edl]),
        ("`reel`", other, ["reel", archive, "--game", master.game, "--top", 1, "-o", reel]),
        ("`train`", other, ["train", archive, scores]),
        ("`evaluate`", other, ["evaluate", archive, scores]),
    ):
        yield name, *targets, [_run(arguments) for _ in range(REPEATS)]
    yield "`forget`", *other, [_run(["forget", analysed, one.game]) for one in games[:REPEATS]]


def calls(archive: Path) -> Iterator[Wait]:
    """The same from a program that is already running."""
    master, scores = highlights.status(archive)[-1].game, archive.with_name("scores.csv")
    chosen = highlights.Query(game=master)
    for name, call in {
        "status": lambda: highlights.status(archive),
        "events": lambda: highlights.events(archive, master),
        "rank": lambda: highlights.rank(archive),
        "feedback": lambda: highlights.feedback(archive, user="editor"),
        "export": lambda: highlights.export(archive, archive.with_name("cut.edl"), query=chosen),
        "evaluate": lambda: highlights.evaluate(archive, scores),
    }.items():
        yield f"`{name}()`", None, None, [_called(call) for _ in range(REPEATS)]


def search(_: Path) -> Iterator[Wait]:
    archive = str(captioned_season())
    for name, words in (("two rare words", "w200 w300"), ("a word of every play", "w1")):
        costs = [_run(["rank", archive, "--search", words]) for _ in range(REPEATS)]
        yield f"`rank --search`, {name}", at_most(1), None, costs


def page(archive: Path) -> Iterator[Wait]:
    """Waits in the browser, with the server's CPU time and memory."""
    started_s = time.perf_counter()
    with review_server(archive) as (url, server):
        wall_s, (cpu_s, peak_mb) = time.perf_counter() - started_s, _usage(server.pid)
        yield "`review` starts", None, None, [Cost(cpu_s, wall_s, peak_mb)]

        def timed(action: Callable[[Page], object], tab: Page) -> Cost:
            start_s, (start_cpu_s, _) = time.perf_counter(), _usage(server.pid)
            action(tab)
            wall_s, (cpu_s, peak_mb) = time.perf_counter() - start_s, _usage(server.pid)
            return Cost(cpu_s - start_cpu_s, wall_s, peak_mb)

        def load(tab: Page) -> None:
            tab.goto(url, wait_until="commit")
            tab.locator(".play[aria-selected=true]").wait_for()

        costs: dict[Callable[[Page], None], list[Cost]] = {load: [], _preview: [], _vote: []}
        with chromium() as browser:
            for _ in range(REPEATS):
                with browser.new_page() as tab:  # with an empty cache
                    for action, own in costs.items():
                        own.append(timed(action, tab))
    yield "first page", at_most(2), None, costs[load]
    yield "an XDCAM preview starts playing", at_most(2), None, costs[_preview]
    yield "a vote re-ranks the list", at_most(0.5), None, costs[_vote]


def _preview(tab: Page) -> None:
    """The fifth play, which is not fetched ahead. Thumbnails are still being made meanwhile."""
    before = tab.evaluate("document.getElementById('player').src")
    tab.locator(".play").nth(4).dispatch_event("click")
    tab.wait_for_function(IS_PLAYING, arg=before)


def _vote(tab: Page) -> None:
    before = tab.locator("#tally").text_content()
    tab.keyboard.press("k")
    changed = "(before) => document.getElementById('tally').textContent !== before"
    tab.wait_for_function(changed, arg=before)
    tab.keyboard.press("u")


def _called(call: Callable[[], object]) -> Cost:
    start_cpu_s, start_s = time.process_time(), time.perf_counter()
    call()
    return Cost(time.process_time() - start_cpu_s, time.perf_counter() - start_s, 0)


def _run(arguments: Sequence[object]) -> Cost:
    before, start_s = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-c", REPORTING_MEMORY, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    wall_s, after = time.perf_counter() - start_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(cpu_s, wall_s, _peak_mb(done.stderr))


def _usage(pid: int) -> tuple[float, float]:
    """CPU seconds so far, and peak MB."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / 100, _peak_mb(Path(f"/proc/{pid}/status").read_text())


def _peak_mb(status: str) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) / 1000


def _vote_and_train(archive: Path, scores: Path) -> None:
    """The slowest case: trained sub-models, and a user with a history."""
    ranked = highlights.rank(archive, top=100 * SCORED_PLAYS)
    plays = ranked[:: len(ranked) // SCORED_PLAYS][:SCORED_PLAYS]
    with scores.open("w", newline="") as stream:
        write_csv(stream, [vars(play) for play in plays])
    highlights.train(archive, scores)
    ids = [play.id for play in plays]
    half = EARLIER_VOTES // 2
    highlights.feedback(archive, user="editor", keep=ids[1 : half + 1], reject=ids[-half:])


def _add_master(archive: Path) -> None:
    """Levels are taken from a game's median, so more than half of its plays are dull."""
    dull = {"replay_duration": 0, "motion": 0, "cut_density": 0, "excited_speech": 0}
    dull |= {"calm_speech": 1, "audio_energy": -100}
    great = {name: 0 if name == "calm_speech" else 1000 for name in dull}
    segments = [
        Segment(1.5 * n, 1.5 * n + 1.5, 1.5 * n, 1.5 * n + CLIP_S, great if n % 2 else dull)
        for n in range(61)
    ]
    with ArchiveWriter(archive) as writer:
        record = described(baseball("XDCAM HD422"), game="master", sport="baseball")
        writer.write(GameResult(record, segments=segments))


PARTS = {"commands": commands, "calls": calls, "search": search, "page": page}

if __name__ == "__main__":
    report(figures(sys.argv[1:] or list(PARTS)))
