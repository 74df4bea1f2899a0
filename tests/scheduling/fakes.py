"""An analysis that costs nothing and misbehaves on request, for testing all that surrounds it.

A source's text says what happens. Run as a module, this is `highlights` with that analysis.
"""

import ctypes
import json
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpu_pipeline.analysis.jobs import GpuStatus, check_inputs_visible, failure
from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.games import GameRecord, PartResult, Signature
from gpu_pipeline.core.segments import Segment
from gpu_pipeline.core.tracks import Track
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.signature import take_signature
from gpu_pipeline.media.sources import digest


class FakeAnalyser:
    def check_gpu(self):
        return GpuStatus("T4")

    def why_not_nvdec(self, job):
        is_xdcam = Path(job.game.source).read_bytes().startswith(b"xdcam")
        return "NVDEC cannot decode mpeg2video yuv422p" if is_xdcam else None

    def analyse(self, job, progress, *, nvdec=False, threads=1):
        game = job.game
        if problem := check_inputs_visible(job):
            return failure(game, problem)
        source = Path(game.source)
        words = source.read_bytes()[:100].decode(errors="ignore").split()
        earlier = [start for start in starts(source.parent) if start["game"] == game.name]
        _log_start(job, nvdec=nvdec, threads=threads)
        if not ("once" in words and earlier):
            _misbehave(words, progress, source.parent)
        if "junk" in words or (source.parent / ".broken").exists():
            return failure(game, "not a media file")
        record = GameRecord(
            game=game.name,
            source=game.source,
            fingerprint=game.fingerprint,
            status="partial" if "damaged" in words else "done",
            reason="2 s missing" if "damaged" in words else None,
            sport=game.sport
            or (words[0] if words[:1] in (["tennis"], ["baseball"]) else "generic"),
            duration_s=1800.0,
            route="nvdec" if nvdec else "cpu",
            stage_seconds={"decode": 3.0, "kernels": 1.0},
        )
        events = [Event("break", *span, {"cue": "supplied"}) for span in game.breaks]
        contents = {
            "picture": PartResult({"motion": Track(np.zeros(1), np.ones(1))}),
            "sound": PartResult({"energy": Track(np.zeros(1), np.ones(1))}),
            "plays": PartResult({}, events, [Segment(0, 10, 0, 5, {"motion": 1.0})]),
        }
        stale = job.stale + replace(job, stored=record).stale
        made = {name: contents.get(name, PartResult()) for name in stale}
        return signed(job.result(record, made))


def signed(result):
    if "reading" not in result.parts:
        return result
    source, duration_s = result.record.source, result.record.duration_s
    with suppress(MediaError):
        return replace(result, signature=take_signature(probe(source), None, duration_s))
    return replace(result, signature=Signature(digest(source), ()))


def _misbehave(words, progress, folder):
    if "crash" in words:
        os.kill(os.getpid(), signal.SIGKILL)
    if "raise" in words:
        raise ZeroDivisionError("a bug")
    if "hang" in words:
        time.sleep(3600)
    if "freeze" in words:
        ctypes.PyDLL(None).sleep(3600)  # native, and holding the GIL
    for step in range(60 if "slow" in words else 0):
        time.sleep(0.1)
        progress(step, 60)
    while "gated" in words and not (folder / ".gate").exists():
        time.sleep(0.1)
        progress(0, 1)


def _log_start(job, **options):
    names = ("TRIAL_NODE", "HOME", "RAY_AUTH_MODE", "CUDA_VISIBLE_DEVICES")
    start = {"game": job.game.name, "pid": os.getpid(), "decodes": job.decodes, **options}
    with Path(job.game.source).with_name(".starts").open("a") as log:
        log.write(json.dumps(start | {name: os.environ.get(name) for name in names}) + "\n")


def starts(folder):
    """Every start of a game in that folder, in order."""
    log = folder / ".starts"
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def is_running(pid):
    with suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    return False


def write_games(folder, **texts):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        (folder / f"{name}.mp4").write_text(text)
    return folder


def command(*arguments):
    return [sys.executable, "-m", "tests.scheduling.fakes", *map(str, arguments)]


if __name__ == "__main__":
    from gpu_pipeline.cli import main
    from gpu_pipeline.scheduling import dispatch
    from tests.scheduling import fakes

    dispatch.GameAnalyser = fakes.FakeAnalyser  # under a name that workers can import
    main()
