"""A single game, analysed in the calling process while the calling thread watches for a hang."""

import faulthandler
import threading
import time
from concurrent.futures import Future, wait

from gpu_pipeline.core.games import GameResult
from gpu_pipeline.season.jobs import Job, failure, set_aside, stalled
from gpu_pipeline.season.watcher import Watcher
from gpu_pipeline.season.worker import MakeAnalyst, Pulse

THREAD_NAME = "highlights-analysis"
TICK_S = 0.5
STDERR = 2


def analyse_here(
    job: Job, make_analyst: MakeAnalyst, watcher: Watcher, hang_timeout_s: float
) -> GameResult:
    analyst = make_analyst(job.settings)
    pulse, outcome, stop = Pulse(), Future[GameResult](), threading.Event()

    def progress(done_s: float, total_s: float) -> None:
        if stop.is_set():
            raise SystemExit  # ends only this thread
        pulse.beat(done_s, total_s)

    def work() -> None:
        try:
            outcome.set_result(analyst(job, progress))
        except Exception as error:
            outcome.set_result(failure(job.game, f"{type(error).__name__}: {error}"))
        except SystemExit:
            pass

    thread = threading.Thread(target=work, name=THREAD_NAME, daemon=True)
    beats, silent_s = 0, 0.0
    try:
        _arm_last_resort(hang_timeout_s)
        thread.start()
        while not outcome.done() and silent_s <= hang_timeout_s:
            started = time.monotonic()
            wait([outcome], TICK_S)
            _arm_last_resort(hang_timeout_s)
            watcher.working({job.game.name: (pulse.done_s, pulse.total_s)})
            waited_s = min(time.monotonic() - started, 4 * TICK_S)
            beats, silent_s = pulse.beats, silent_s + waited_s if pulse.beats == beats else 0.0
    finally:
        stop.set()
        thread.join(2.0)
        faulthandler.cancel_dump_traceback_later()
    return outcome.result() if outcome.done() else set_aside(job.game, [stalled(hang_timeout_s)])


def is_analysis_stuck() -> bool:
    """Whether an abandoned thread is left, which could keep the interpreter from exiting."""
    return any(thread.name == THREAD_NAME for thread in threading.enumerate())


def _arm_last_resort(hang_timeout_s: float) -> None:
    """Native code that hangs while holding the GIL stops the watching thread too.

    This timer needs no GIL: it prints where each thread is and ends the process with code 1.
    """
    faulthandler.dump_traceback_later(2 * hang_timeout_s + 2 * TICK_S, exit=True, file=STDERR)
