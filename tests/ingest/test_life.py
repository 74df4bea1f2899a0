"""The archive over its life. The files are real, and only what is made of them is a fake."""

import errno
import shutil
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from gpu_pipeline import feedback, forget, rank, run, status
from gpu_pipeline.api import run as running
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import ArchiveError, MediaError
from gpu_pipeline.core.games import GameRecord, PartResult
from gpu_pipeline.core.segments import Segment
from gpu_pipeline.delivery.resolver import locate
from gpu_pipeline.media import sources
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.signature import find_recording, take_signature
from tests.ingest.recordings import CONTAINERS, WHOLE_S, copy
from tests.scheduling.fakes import signed

NUMBERS, LENGTHS_S = (1, 2, 3), (6, 9, WHOLE_S)


def analyse(jobs, load, placement, watcher):
    """Stand in for `dispatch`. A record's `frames` says which recording was really read."""
    made = {copy(*how): how for how in product(NUMBERS, CONTAINERS, LENGTHS_S)}
    for job in jobs:
        content = Path(job.game.source).read_bytes()
        number, _, length_s = made[content]
        record = GameRecord(
            game="", source="", fingerprint="", status="done", sport="generic",
            duration_s=length_s, frames=number,
        )  # fmt: skip
        plays = PartResult(segments=[Segment(0, 5, 0, 5, {"motion": 1.0})])
        stale = job.stale + replace(job, stored=record).stale
        parts = {name: plays if name == "plays" else PartResult() for name in stale}
        yield signed(job.result(record, parts))


class Killed(BaseException):
    pass


class Life(RuleBasedStateMachine):
    """Each recording lies in at most one file, and whatever is said of it is noted here too."""

    numbers = st.sampled_from(NUMBERS)
    names = st.sampled_from(["final", "semi", "may/final"])
    extensions = st.sampled_from(sorted(CONTAINERS))

    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.cleanup.enter_context(pytest.MonkeyPatch.context()).setattr(
            running, "dispatch", analyse
        )
        self.season, self.out = self.folder / "season", self.folder / "archive"
        self.files = {}  # recording -> path, length
        self.ids, self.longest_s, self.breaks, self.texts, self.voted = {}, {}, {}, {}, set()
        self.serial = count(1)

    def teardown(self):
        self.cleanup.close()

    @initialize()
    def begin(self):
        self.write(1, "final", "mp4", WHOLE_S)
        self.write(2, "semi", "ts", 9)
        self.supply(1)
        self.vote(1)

    @rule(number=numbers, name=names, extension=extensions, length_s=st.sampled_from(LENGTHS_S))
    def write(self, number, name, extension, length_s):
        """Add, rename, remux, truncate or grow a recording, perhaps over another one."""
        if number in self.files:
            self.files[number][0].unlink()
        path = self.season / f"{name}.{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(copy(number, extension, length_s))
        self.files = {n: file for n, file in self.files.items() if file[0] != path}
        self.files[number] = (path, length_s)

    @rule(number=numbers, other=numbers, length_s=st.sampled_from(LENGTHS_S))
    def overwrite(self, number, other, length_s):
        if other in self.files:
            path = self.files[other][0].relative_to(self.season)
            self.write(number, path.with_suffix(""), path.suffix[1:], length_s)

    @rule()
    def move_the_season(self):
        old, self.season = self.season, self.season.rename(self.folder / f"{next(self.serial)}")
        self.files = {n: (self.season / p.relative_to(old), s) for n, (p, s) in self.files.items()}

    @rule(every_frame=st.booleans(), methods=st.sampled_from(["default", "paper"]))
    def run(self, **options):
        summary = run(self.season, self.out, **options)
        records = self.records()
        is_short = {n: length_s < records[n].duration_s for n, (_, length_s) in self.files.items()}
        for number, (path, length_s) in self.files.items():
            assert records[number].duration_s >= length_s
            assert records[number].source == str(path)
            assert records[number].status == ("partial" if is_short[number] else "done")
        assert summary.exit_code == any(is_short.values())

    @rule(writes=st.integers(0, 6), is_killed=st.booleans(), every_frame=st.booleans())
    def run_and_stop(self, writes, is_killed, every_frame):
        rename, done = Path.replace, count()

        def stop(path, target):
            if next(done) < writes:
                return rename(path, target)
            if is_killed:
                patch.setattr(Path, "unlink", lambda *_, **__: None)  # nothing is cleaned up
                raise Killed
            raise OSError(errno.ENOSPC, "No space left on device")

        with pytest.MonkeyPatch.context() as patch, suppress(Killed, ArchiveError):
            patch.setattr(Path, "replace", stop)
            run(self.season, self.out, every_frame=every_frame)

    @rule(number=numbers)
    def supply(self, number):
        self.run()
        if number in self.files:
            name, serial = self.records()[number].game, next(self.serial)
            listed = self.folder / "supplied.csv"
            listed.write_text(f"game,start_s,end_s,time,text\n{name},0,{serial},1,line {serial}\n")
            self.run(breaks=listed, play_by_play=listed)
            self.breaks[number], self.texts[number] = ((0, serial),), f"line {serial}"

    @rule(number=numbers)
    def vote(self, number):
        if (record := self.records().get(number)) and record.status != "failed":
            feedback(self.out, user="ana", keep=[rank(self.out, game=record.game)[0].id])
            self.voted.add(number)

    def records(self):
        records = status(self.out)
        assert len({one.frames for one in records}) == len({one.game for one in records})
        assert len({one.frames for one in records}) == len(records)
        return {record.frames: record for record in records}

    @invariant()
    def nothing_is_lost_or_passed_on(self):
        records = self.records()
        assert records.keys() >= self.ids.keys()
        for entry in Archive(self.out).entries():
            number, length_s = entry.record.frames, entry.record.duration_s
            assert entry.game.game_id == self.ids.setdefault(number, entry.game.game_id)
            assert entry.game.breaks == self.breaks.get(number, ())
            assert length_s >= self.longest_s.get(number, 0)
            self.longest_s[number] = length_s
        ranked = {one.game: n for n, one in records.items() if one.status != "failed"}
        table = Archive(self.out).segments()
        titles = {
            table.games[at].frames: table.titles.get(row) for row, at in enumerate(table.game_index)
        }
        assert titles == {number: self.texts.get(number) for number in ranked.values()}
        if ranked:
            kept = {ranked[play.game] for play in rank(self.out, user="ana", only="kept")}
            assert kept == self.voted & {*ranked.values()}


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=20, stateful_step_count=20)


def signature(source, duration_s):
    return take_signature(probe(source), None, duration_s)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize("analysed", CONTAINERS)
def test_a_recording_is_known_in_any_container_and_at_any_length(tmp_path, codec, analysed):
    def written(content):
        (tmp_path / "game").write_bytes(content)
        return str(tmp_path / "game")

    known = [signature(written(copy(n, analysed, WHOLE_S, codec)), WHOLE_S) for n in (1, 2)]
    for extension, length_s in product(CONTAINERS, LENGTHS_S):
        copies = (copy(number, extension, length_s, codec) for number in NUMBERS)
        assert [find_recording(written(one), known) for one in copies] == [0, 1, None]
    for extension in ("mkv", "ts"):
        whole = copy(2, extension, WHOLE_S, codec)
        assert find_recording(written(whole[: len(whole) * 3 // 5]), known) == 1
    assert find_recording(written(b"junk"), known) is None


def test_a_capture_whose_clock_restarts_is_known_in_its_copies(tmp_path):
    def written(*numbers, share=1):
        whole = b"".join(copy(number, "ts", WHOLE_S, "libx264") for number in numbers)
        (tmp_path / "game.ts").write_bytes(whole[: int(len(whole) * share)])
        return str(tmp_path / "game.ts")

    known = [signature(written(1, 2, 3), 3 * WHOLE_S)]
    assert known[0].marks[-1][0] > 2 * WHOLE_S
    assert [find_recording(written(1, 2, 3, share=share), known) for share in (1, 0.5)] == [0, 0]
    assert find_recording(written(1, 2, 3, 1), known) == 0
    assert find_recording(written(1, 3, 2), known) is None


def test_a_dv_capture_is_known_despite_its_padding(tmp_path):
    def written(seed):
        with av.open(str(tmp_path / "tape.dv"), "w") as output:
            stream = output.add_stream("dvvideo", 25, width=720, height=576, pix_fmt="yuv420p")
            for at in range(8):
                blocks = np.random.default_rng([seed, at]).integers(0, 256, (216, 180), np.uint8)
                frame = av.VideoFrame.from_ndarray(blocks.repeat(4, 0).repeat(4, 1), "yuv420p")
                output.mux(stream.encode(frame))
        return str(tmp_path / "tape.dv")

    known = [signature(written(1), 0.32)]
    assert [find_recording(written(seed), known) for seed in (1, 2)] == [0, None]


@pytest.fixture
def source(tmp_path, monkeypatch):
    """The file of a stored game that has a date and a kept play."""
    monkeypatch.setattr(running, "dispatch", analyse)
    monkeypatch.chdir(tmp_path)
    Path("final.ts").write_bytes(copy(1, "ts", 9))
    Path("games.csv").write_text("source,date\nfinal.ts,2024-07-14\n")
    run("games.csv", "archive")
    feedback("archive", user="ana", keep=[rank("archive")[0].id])
    return Path("final.ts")


def test_an_unchanged_game_is_not_opened(source, monkeypatch):
    monkeypatch.setattr(sources, "open_source", None)
    assert run(source, "archive").counts["skipped"] == 1


def test_delivery_takes_a_grown_file_and_says_what_a_truncated_one_lacks(source):
    source.write_bytes(copy(1, "ts", 9) + b"more")
    assert locate("archive", status("archive")[0]) == str(source.absolute())
    source.write_bytes(copy(1, "ts", 6))
    assert run(source, "archive").counts["partial"] == 1
    assert not run(source, "archive").worked_on
    with pytest.raises(MediaError, match=r"only the first 6\.0 of 9\.0 s"):
        locate("archive", status("archive")[0])


def test_a_truncated_copy_elsewhere_leaves_the_whole_game_alone(source):
    before = status("archive")
    Path("final.mkv").write_bytes(copy(1, "mkv", 6))
    assert "only the first 6.0 of 9.0 s" in run("final.mkv", "archive").problems[0].reason
    assert status("archive") == before


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_another_game_of_that_name_inherits_nothing(source, is_forgotten):
    if is_forgotten:
        forget("archive", ["final"])
    shutil.move(source, "kept.bak")
    source.write_bytes(copy(2, "ts", 9))
    run(source, "archive")
    assert (Archive("archive").game("final").date, rank("archive", user="ana", only="kept")) == (
        None,
        [],
    )
    shutil.move("kept.bak", source)
    run(source, "archive")
    assert [play.game for play in rank("archive", user="ana", only="kept")] == ["final"]
