"""200 short games on a cluster that keeps failing must rank as they do undisturbed.

Workers are killed at random, a node is removed, one file hangs, and the driver is killed twice.
Then a long game is divided, and loses a worker.

    python -m benchmarks.survival
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from benchmarks.harness.figures import Figure, at_least, at_most, exactly, report
from benchmarks.harness.logged_run import command, read_log
from benchmarks.harness.trial_cluster import TrialCluster, isolated, wait_until
from benchmarks.synthetic.tiny_games import write_tiny_games
from gpu_pipeline import rank, status
from gpu_pipeline.scheduling.divided import MIN_PIECE_BYTES

GAMES = 200
LONG_GAME_S = 600
WORKER_KILLS = 8
HANG_TIMEOUT_S = 30


def figures(work: Path) -> Iterator[Figure]:
    season, calm, stormy = work / "season", work / "calm", work / "stormy"
    write_tiny_games(season, GAMES, seconds=24)
    with TrialCluster() as cluster:
        doomed = cluster.add_node("doomed", cores=1)
        cluster.add_node("steady", cores=2)
        options = (f"--address={cluster.address}", f"--hang-timeout={HANG_TIMEOUT_S}")
        subprocess.run(command(season, calm, *options), check=True, capture_output=True)

        # The largest, so it starts first, but too small to be divided.
        (season / "hangs.mp4").write_bytes(bytes(MIN_PIECE_BYTES))
        chance = random.Random(0)
        faults = dict.fromkeys(chance.sample(range(5, GAMES - 10), WORKER_KILLS), "worker")
        others = [(GAMES // 4, "driver"), (GAMES // 2, "node"), (3 * GAMES // 4, "driver")]
        schedule = sorted([*faults.items(), *others])
        began = time.time()
        stored_by: dict[str, float] = {}

        def start_driver(folder: Path = season) -> subprocess.Popen:
            arguments = command(folder, stormy, *options)
            return subprocess.Popen(arguments, stdout=subprocess.DEVNULL)

        def has_finished(count: int) -> bool:
            for record in status(stormy) if (stormy / "games").exists() else []:
                if record.status == "done":
                    stored_by.setdefault(record.game, time.time())
            return len(stored_by) >= count

        driver = start_driver()
        for count, victim in schedule:
            wait_until(lambda count=count: has_finished(count), f"{count} games")
            print(f"{len(stored_by)} games stored: killing a {victim}", file=sys.stderr)
            if victim == "node":
                cluster.remove_node(doomed)
            elif victim == "driver":
                driver.kill()
                driver.wait()
                has_finished(0)
                driver = start_driver()
            else:
                _kill_a_worker(season)
        code = driver.wait()

        write_tiny_games(late := work / "late", 1, seconds=LONG_GAME_S)
        (late / "game-0000.mp4").rename(late / "long.mp4")
        subprocess.run(command(late, calm, *options), check=True, capture_output=True)
        late_began, driver = time.time(), start_driver(late)
        _kill_a_worker(late)
        driver.wait()

    starts = [start for start in read_log(season, "start", began) if start["game"] != "hangs"]
    repeated = [one for one in starts if one["time"] > stored_by.get(one["game"], float("inf"))]
    failed = {record.game: record.reason for record in status(stormy) if record.status != "done"}
    expected, found = rank(calm, top=0), rank(stormy, top=0)
    yield Figure("exit code", code, exactly(1))
    yield Figure("the hanging file is set aside", "hung" in failed.get("hangs", ""), exactly(1))
    chunks = [start["game"] for start in read_log(late, "start", late_began)]
    yield Figure("chunks of the long game", len(set(chunks)), at_least(2))
    yield Figure("chunks that were read again", len(chunks) - len(set(chunks)), exactly(1))
    yield Figure("other games not done", len(failed.keys() - {"hangs"}), at_most(0), str(failed))
    starts_made = f"{len(starts)} starts for {GAMES} games"
    yield Figure("starts after the game was stored", len(repeated), at_most(0), starts_made)
    yield Figure("plays", len(found), at_least(1), f"{len({p.score for p in found})} scores")
    differing = sum(one != other for one, other in zip_longest(found, expected))
    yield Figure("plays that differ from the undisturbed run's", differing, at_most(0))


def _kill_a_worker(season: Path) -> None:
    """The next one to start a game or a chunk."""
    now = time.time()
    wait_until(lambda: read_log(season, "start", now), "a game to start")
    with suppress(ProcessLookupError):
        os.kill(read_log(season, "start", now)[0]["pid"], signal.SIGKILL)


if __name__ == "__main__":
    if sys.argv[1:]:
        report(figures(Path(sys.argv[1])))
    else:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(subprocess.call(isolated([sys.executable, "-m", __spec__.name, folder])))
