"""Faults among real Ray workers, and in the calling process."""

import os

import pytest

from benchmarks.trial_cluster import wait_until
from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.season import dispatch
from gpu_pipeline.season.ray_session import ray_session
from gpu_pipeline.season.run import run
from tests.season.fakes import FakeAnalyst, is_running, starts, write_games


@pytest.fixture(scope="module")
def ray():
    with ray_session(None, cores=2):
        yield


@pytest.fixture
def season(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "Analyst", FakeAnalyst)

    def season(games, **options):
        summary = run(write_games(tmp_path / "in", **games), tmp_path / "out", **options)
        return {record.game: record for record in summary.worked_on}, starts(tmp_path / "in")

    return season


def test_one_long_lived_worker_takes_the_largest_games_first(ray, season):
    _, started = season({"a": "x", "b": "xxx", "c": "xx"}, workers=1)
    assert [start["game"] for start in started] == ["b", "c", "a"]
    assert len({start["pid"] for start in started} - {os.getpid()}) == 1
    assert started[0]["OMP_NUM_THREADS"] == "2"


def test_a_crash_costs_only_the_game_in_hand(ray, season, caplog):
    records, started = season({"a": "crash once", "b": "crash", "c": "fine", "d": "raise once"})
    assert sorted(start["game"] for start in started) == list("aabbbcdd")
    assert [records[name].status for name in "abcd"] == ["done", "failed", "done", "done"]
    assert records["b"].reason.startswith("set aside after 3 attempts: the worker on")
    assert "d: ZeroDivisionError: a bug; trying again" in caplog.text
    assert {start["OMP_NUM_THREADS"] for start in started} == {"1"}


def test_a_hang_is_judged_by_progress_and_not_by_length(ray, season, caplog):
    records, started = season({"a": "freeze once", "b": "slow"}, hang_timeout_s=4)
    assert [record.status for record in records.values()] == ["done", "done"]
    assert sorted(start["game"] for start in started) == ["a", "a", "b"]
    assert "a: the analysis hung" in caplog.text
    frozen = next(start["pid"] for start in started if start["game"] == "a")
    wait_until(lambda: not is_running(frozen), "the frozen worker to be killed", 30)


def test_workers_that_cannot_start_end_the_run_with_the_cause(ray, season, monkeypatch):
    def broken(settings):
        raise ImportError("no module named av")

    monkeypatch.setattr(dispatch, "Analyst", broken)
    with pytest.raises(UsageError, match=r"workers cannot start on .*no module named av"):
        season({"a": "one", "b": "two"})


def test_a_single_game_runs_in_the_calling_process(season):
    assert [start["pid"] for start in season({"a": "fine"})[1]] == [os.getpid()]


def test_a_bug_in_a_single_game_is_its_reason(season):
    assert season({"a": "raise"})[0]["a"].reason == "ZeroDivisionError: a bug"
