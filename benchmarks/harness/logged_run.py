"""`highlights run` with the real analysis, leaving a log of who analysed what and when.

The game called "hangs" hangs in native code, as a broken decoder would.
"""

import ctypes
import json
import os
import sys
import time
from pathlib import Path

from gpu_pipeline.analysis.jobs import GameAnalyser


class LoggedAnalyser(GameAnalyser):
    def analyse(self, job, progress, **options):
        folder = Path(job.game.source).parent
        _log(folder, "start", game=job.game.name)
        if job.game.name == "hangs":
            ctypes.PyDLL(None).sleep(86_400)
        result = super().analyse(job, progress, **options)
        _log(folder, "end", game=job.game.name)
        return result

    def analyse_piece(self, piece, progress, **options):
        if piece.step == "general pass":
            _log(Path(piece.job.game.source).parent, "start", game=piece.id)
        return super().analyse_piece(piece, progress, **options)


def command(folder: Path, archive: Path, *options: str) -> list[str]:
    return [
        sys.executable,
        "-m",
        "benchmarks.harness.logged_run",
        str(folder),
        f"--out={archive}",
        *options,
    ]


def read_log(folder: Path, kind: str, since: float = 0.0) -> list[dict]:
    """Entries of one kind: "start" and "end" from workers, or "exit" from drivers."""
    path = folder / ".log"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [one for one in map(json.loads, lines) if one["kind"] == kind and one["time"] >= since]


def _log(folder: Path, kind: str, **facts: object) -> None:
    entry = {"kind": kind, "time": time.time(), "cpu_s": time.process_time(), "pid": os.getpid()}
    with (folder / ".log").open("a") as log:
        log.write(json.dumps(entry | facts) + "\n")


if __name__ == "__main__":
    from benchmarks.harness import logged_run
    from gpu_pipeline.cli import main
    from gpu_pipeline.scheduling import dispatch

    dispatch.GameAnalyser = logged_run.LoggedAnalyser  # under a name that workers can import
    try:
        main(["run", *sys.argv[1:]])
    finally:
        # Not getrusage, whose peak is inherited from the process that started this one.
        peak_mb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        _log(Path(sys.argv[1]), "exit", peak_mb=peak_mb)
