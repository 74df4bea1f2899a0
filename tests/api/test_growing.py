"""One game in chunks, and in steps as it grows, gives what it gives in one piece."""

import io
import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.synthetic.programmes import H264, encode, picture
from benchmarks.synthetic.recorder import Recorder
from gpu_pipeline import feedback, rank, status
from gpu_pipeline.analysis import game as analysis
from gpu_pipeline.analysis.chunks import OPEN_PLAY, settled_plays
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.analysis.jobs import GameAnalyser
from gpu_pipeline.analysis.pieces import Division
from gpu_pipeline.api import run as running
from gpu_pipeline.api.run import run
from gpu_pipeline.archive import inbox
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.games import PartResult
from gpu_pipeline.core.segments import Segment
from gpu_pipeline.delivery.resolver import locate
from gpu_pipeline.ingest import following
from gpu_pipeline.media import containers
from gpu_pipeline.media.demuxer import Demuxer
from gpu_pipeline.media.packets import SOFTWARE
from gpu_pipeline.media.probe import probe
from gpu_pipeline.scheduling import dispatch, divided

LENGTH_S = 50
MPEG2 = {"codec": "mpeg2video", "options": {"g": "12", "bf": "2", "b": "300k"}}


@pytest.fixture(scope="module")
def masters(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masters")
    times_s = np.arange(LENGTH_S * 48_000) / 48_000
    level = np.where(times_s % 12 > 9, 0.2, 0.01)
    sound = np.random.default_rng(0).normal(size=len(times_s)) * level
    common = {
        "size": (192, 54),  # any narrower, and the pan would repeat frames as slow motion does
        "span_s": (0, LENGTH_S),
        "draw": lambda time_s, size: picture(time_s / 2 % 6, size),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("benchmarks.synthetic.programmes.noise", lambda start_s, end_s: sound)
        h264 = encode(folder / "a.ts", options={**H264, "g": "50"}, audio_codec="mp2", **common)
        mxf = encode(folder / "a.mxf", audio_codec="pcm_s16le", **MPEG2, **common)
    return {".ts": h264, ".mp4": h264, ".mkv": h264, ".mxf": mxf}


@pytest.fixture
def read(monkeypatch):
    """The spans of the general pass. Jobs run in this process."""
    spans, extract = [], analysis.extract

    def logged(info, video, audio, options, span, keyframes, **named):
        spans.append(span)
        return extract(info, video, audio, options, span, keyframes, **named)

    monkeypatch.setattr(analysis, "extract", logged)
    monkeypatch.setattr(running, "dispatch", in_this_process)
    return spans


def in_this_process(jobs, load, *_, **options):
    return (analysis.make_parts(load(job), threads=1, **options) for job in jobs)


def follow(monkeypatch, folder, archive, story):
    """Follow a folder. Each time that the story yields, whatever is due is analysed."""

    def in_steps(jobs, load, placement, watcher, more):
        yield from in_this_process(jobs, load)
        for _ in story:
            yield from in_this_process(more(), load)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(running, "dispatch", in_steps)
        for name in ("STEP_EVERY_S", "SEARCH_EVERY_S"):
            patch.setattr(following, name, 0)
        patch.setattr(following, "SEARCH_SHARE", np.inf)
        patch.setattr(following, "ENDED_AFTER_S", 3600)
        run(folder, archive, follow=True, device="cpu")


def assert_as_in_one_piece(archive, source, monkeypatch):
    monkeypatch.setattr(running, "dispatch", in_this_process)
    run(source, whole := archive.with_name("whole"), device="cpu")
    (found,), (expected,) = status(archive), status(whole)
    own = {"game_id": "", "stage_seconds": {}}
    assert replace(found, **own) == replace(expected, **own)
    plays, expected_plays = (
        sorted((p.start_s, p.end_s, p.clip_start_s, p.clip_end_s) for p in rank(one, top=99))
        for one in (archive, whole)
    )
    assert len(plays) > 2
    np.testing.assert_allclose(plays, expected_plays, atol=1e-6)
    tracks = Archive(archive).tracks(found.game)
    for name, track in Archive(whole).tracks(found.game).items():
        np.testing.assert_allclose(tracks[name].times_s, track.times_s, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("suffix", [".ts", ".mp4", ".mkv", ".mxf"])
def test_a_followed_recording(masters, read, tmp_path, monkeypatch, suffix):
    folder, archive = tmp_path / "in", tmp_path / "archive"
    folder.mkdir()
    path, kept = folder / f"game{suffix}", []

    def story():
        recorder = Recorder(masters[suffix], path)
        recorder.write_until(0.5)
        yield
        assert not status(archive)
        recorder.write_until(33)
        yield
        (record,) = status(archive)
        assert (record.status, record.is_growing, record.duration_s) == ("done", True, 27.5)
        assert record.reason == "the file is still growing"
        plays = rank(archive)
        assert max(play.end_s for play in plays) < 27
        kept.append(plays[0])
        feedback(archive, user="ana", keep=[plays[0].id])
        recorder.write_until(44)
        assert locate(archive, record) == str(path)
        said = Event(
            "words", plays[0].start_s, plays[0].end_s, {"text": "gone", "origin": "speech"}
        )
        inbox.leave_part(archive, record.game_id, "transcript", PartResult(events=[said]))
        yield
        assert rank(archive, search="gone")
        assert Archive(archive).entries()[0].parts["picture"].base
        assert Archive(archive).tracks("game")["energy"].times_s[[0, -1]] == pytest.approx(
            [0, 37.5], abs=0.1
        )
        recorder.finish()
        assert locate(archive, status(archive)[0]) == str(path)
        monkeypatch.setattr(following._Source, "is_growing", lambda *_: False)
        yield

    follow(monkeypatch, folder, archive, story())
    assert read == [(0, 27.5), (27.5, 37.5), (37.5, np.inf)]
    assert rank(archive, user="ana")[0].id == kept[0].id
    assert_as_in_one_piece(archive, path, monkeypatch)


@pytest.mark.parametrize("suffix", [".mkv", ".mxf"])
def test_a_file_with_no_index_yet_is_sought_by_its_keyframes(
    masters, tmp_path, monkeypatch, suffix
):
    recorder = Recorder(masters[suffix], path := tmp_path / f"a{suffix}")
    recorder.write_until(45)
    info, positions = probe(str(path)), []
    keyframes = extract(info, [], [], SOFTWARE).tracks["keyframes"]

    def packets(demuxer, start_s, end_s):
        timed = demuxer.packets(start_s, end_s, (start_s, end_s))
        return [(round(t.time_s, 4), bytes(t.packet)) for t in timed if 30 <= t.time_s < 32]

    with Demuxer(info) as demuxer:
        expected = packets(demuxer, -np.inf, 33)

    class Logged(io.FileIO):
        def read(self, count):
            positions.append(self.tell())
            return super().read(count)

    monkeypatch.setattr(containers, "open_source", Logged)
    monkeypatch.setattr(containers, "READ_BYTES", 4096)
    with Demuxer(info, keyframes) as demuxer:
        positions.clear()
        assert packets(demuxer, 29, 33) == expected
    assert len(expected) >= 100
    assert not [at for at in positions if 0.25 < at / info.size_bytes < 0.5]


def test_a_play_at_the_growing_end_is_listed_only_once_its_clip_is_over():
    plays = [Segment(0, 20, 0, 18, {}), Segment(20, 50, 20, 30, {})]
    assert [play.note for play in settled_plays(plays, 60)] == [None, None]
    assert [play.note for play in settled_plays(plays, 50)] == [None, OPEN_PLAY]
    assert settled_plays([plays[0], replace(plays[1], end_s=35)], 35) == plays[:1]


def test_an_mp4_is_waited_for_until_it_has_its_index(masters, read, tmp_path, monkeypatch, caplog):
    (folder := tmp_path / "in").mkdir()

    def story():
        recorder = Recorder(masters[".mp4"], folder / "game.mp4", {})
        recorder.write_until(30)
        yield
        assert not status(tmp_path / "archive")
        assert "waiting for game, which is being written: the MP4/MOV index" in caplog.text
        recorder.finish()
        yield

    follow(monkeypatch, folder, tmp_path / "archive", story())
    assert rank(tmp_path / "archive")


@pytest.mark.parametrize("grows_meanwhile", [False, True])
def test_a_later_run_adds_only_the_rest(masters, read, tmp_path, monkeypatch, grows_meanwhile):
    content, path, archive = masters[".ts"].read_bytes(), tmp_path / "a.ts", tmp_path / "archive"
    path.write_bytes(content[: len(content) * 6 // 10])

    def appending(*given):
        path.write_bytes(content[: len(content) * 7 // 10])
        return in_this_process(*given)

    with monkeypatch.context() as patch:
        if grows_meanwhile:
            patch.setattr(running, "dispatch", appending)
        (record,) = run(path, archive, device="cpu").worked_on
    assert record.is_growing == grows_meanwhile
    assert record.status == "done" or not grows_meanwhile
    assert record.duration_s > 25
    path.write_bytes(content)
    run(path, archive, device="cpu")
    assert len(read) == 2 and read[1][0] > 15
    assert_as_in_one_piece(archive, path, monkeypatch)


def test_a_restart_of_the_clock_that_samples_miss_is_found(masters, read, tmp_path, monkeypatch):
    content, path, archive = masters[".ts"].read_bytes(), tmp_path / "a.ts", tmp_path / "archive"
    packets = len(content) // 188
    path.write_bytes(content[: packets * 20 // 100 * 188] + content[packets * 18 // 100 * 188 :])
    in_three = {"division": Division(3, shortest_s=10)}
    monkeypatch.setattr(running, "dispatch", lambda *given: in_this_process(*given, **in_three))
    run(path, archive, device="cpu")
    assert len(read) > 3
    assert_as_in_one_piece(archive, path, monkeypatch)


class CrashingOnce(GameAnalyser):
    def analyse_piece(self, piece, progress, **options):
        if piece.step == "general pass":
            log = Path(piece.job.game.source).with_name(f".{piece.chunk.span[0]:g}")
            is_first = not log.exists()
            with log.open("a") as file:
                file.write(f"{os.getpid()}\n")
            if is_first and piece.chunk.span[0]:
                os.kill(os.getpid(), signal.SIGKILL)
        return super().analyse_piece(piece, progress, **options)


def test_two_workers_share_a_game_and_a_crash_costs_one_chunk(masters, tmp_path, monkeypatch):
    (path := tmp_path / "a.ts").write_bytes(masters[".ts"].read_bytes())
    monkeypatch.setattr(dispatch, "GameAnalyser", CrashingOnce)
    monkeypatch.setattr(dispatch, "usable_cores", lambda: 2)
    monkeypatch.setattr(divided, "MIN_PIECE_BYTES", 1000)
    run(path, tmp_path / "archive", device="cpu")
    attempts = [log.read_text().split() for log in sorted(tmp_path.glob(".[0-9]*"))]
    assert [len(pids) for pids in attempts] == [1, 2]
    assert_as_in_one_piece(tmp_path / "archive", path, monkeypatch)
