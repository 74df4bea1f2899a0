"""Faults among real Ray workers, and among child processes."""

import os
import sys

import av
import numpy as np
import pytest

from benchmarks.harness.trial_cluster import wait_until
from gpu_pipeline.analysis.jobs import GameAnalyser, Job
from gpu_pipeline.api.run import run
from gpu_pipeline.cli.progress import say_summary
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.games import Game, Settings
from gpu_pipeline.demo.writing import write_video
from gpu_pipeline.scheduling import dispatch, local
from gpu_pipeline.scheduling.ray_session import ray_session
from tests.scheduling.fakes import FakeAnalyser, is_running, starts, write_games


@pytest.fixture(scope="module")
def ray():
    with ray_session(None, cores=2):
        yield


@pytest.fixture
def season(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "GameAnalyser", FakeAnalyser)

    def season(games, **options):
        summary = run(write_games(tmp_path / "in", **games), tmp_path / "out", **options)
        return {record.game: record for record in summary.worked_on}, starts(tmp_path / "in")

    return season


def test_one_long_lived_worker_takes_the_largest_games_first(ray, season):
    _, started = season({"a": "x", "b": "xxx", "c": "xx"}, workers=1)
    assert [start["game"] for start in started] == ["b", "c", "a"]
    assert len({start["pid"] for start in started} - {os.getpid()}) == 1
    assert started[0]["threads"] == 2


def test_a_crash_costs_only_the_game_in_hand(ray, season, caplog):
    records, started = season({"a": "crash once", "b": "crash", "c": "fine", "d": "raise once"})
    assert sorted(start["game"] for start in started) == list("aabbbcdd")
    assert [records[name].status for name in "abcd"] == ["done", "failed", "done", "done"]
    assert records["b"].reason.startswith("set aside after 3 attempts: the worker on")
    assert "d: ZeroDivisionError: a bug; trying again" in caplog.text
    assert started[0]["threads"] == 1


def test_a_hang_is_judged_by_progress_and_not_by_length(ray, season, caplog):
    records, started = season({"a": "freeze once", "b": "slow"}, hang_timeout_s=4)
    assert [record.status for record in records.values()] == ["done", "done"]
    assert sorted(start["game"] for start in started) == ["a", "a", "b"]
    assert "a: the analysis hung" in caplog.text
    frozen = next(start["pid"] for start in started if start["game"] == "a")
    wait_until(lambda: not is_running(frozen), "the frozen worker to be killed", 30)


def test_workers_that_cannot_start_end_the_run_with_the_cause(ray, season, monkeypatch):
    def broken():
        raise ImportError("no module named av")

    monkeypatch.setattr(dispatch, "GameAnalyser", broken)
    with pytest.raises(UsageError, match=r"workers cannot start on .*no module named av"):
        season({"a": "one", "b": "two"})


def test_a_single_game_runs_in_a_child_process_that_is_gone_afterwards(season):
    (start,) = season({"a": "fine"})[1]
    assert start["pid"] != os.getpid()
    assert not is_running(start["pid"])


@pytest.mark.parametrize(
    ("how", "cause"), [("raise", "ZeroDivisionError: a bug"), ("crash", "died (Killed)")]
)
def test_a_single_game_that_keeps_failing_is_set_aside_with_the_cause(season, how, cause):
    records, started = season({"a": how})
    assert len(started) == 3
    assert cause in records["a"].reason


def test_games_that_can_all_begin_at_once_start_no_ray(season, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "ray", None)
    _, started = season({"a": "fine", "b": "fine too"}, workers=2)
    assert len(started) == 2
    assert "Ray" not in caplog.text


def test_without_ray_several_games_run_at_once_in_child_processes(season, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "ray", None)
    records, started = season({"a": "crash once", "b": "fine", "c": "fine too"}, workers=2)
    assert [record.status for record in records.values()] == ["done"] * 3
    assert sorted(start["game"] for start in started) == list("aabc")
    assert "Ray is not installed" in caplog.text


def test_a_worker_without_a_gpu_can_tell_what_nvdec_decodes(tmp_path):
    def why_not(name):
        return GameAnalyser().why_not_nvdec(Job(Game(name=name, source=name), Settings()))

    write_video(tmp_path / "a.mp4", np.full((3, 36, 64, 3), 60, np.uint8))
    assert why_not(str(tmp_path / "a.mp4")) is None
    with av.open(str(tmp_path / "b.mov"), "w") as container:
        stream = container.add_stream("mpeg2video", 25, width=64, height=48, pix_fmt="yuv422p")
        black = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))
        container.mux([*stream.encode(black), *stream.encode(None)])
    assert why_not(str(tmp_path / "b.mov")) == "NVDEC cannot decode mpeg2video yuv422p"
    assert "could not be read" in why_not(str(tmp_path / "absent.mp4"))


def test_the_bottleneck_is_the_longest_stage_of_the_real_analysis(tmp_path, capsys):
    write_video(tmp_path / "a.mp4", np.full((30, 36, 64, 3), 60, np.uint8))
    summary = run(tmp_path / "a.mp4", tmp_path / "out", device="cpu")
    stages = summary.worked_on[0].stage_seconds
    assert {"read", "decode", "kernels", "detectors"} <= stages.keys()
    say_summary(summary)
    assert f"Bottleneck: {max(stages, key=stages.get)}, with" in capsys.readouterr().err


def test_a_gpu_that_torch_cannot_drive_is_reported_and_cores_do_its_work(
    tmp_path, monkeypatch, caplog
):
    """The real analysis, in a worker that is told of a GPU and cannot reach one."""
    monkeypatch.setattr(local, "has_library", lambda name: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "99")
    write_video(tmp_path / "a.mp4", np.full((30, 36, 64, 3), 60, np.uint8))
    (record,) = run(tmp_path / "a.mp4", tmp_path / "out").worked_on
    assert (record.status, record.route) == ("done", "cpu")
    assert "cannot be used, so cores do its work: torch" in caplog.text
