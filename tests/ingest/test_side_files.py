"""Caption and subtitle files beside a source."""

import pytest

import gpu_pipeline as highlights
from benchmarks.harness.s3_service import s3_service
from gpu_pipeline.archive.writer import ArchiveWriter
from gpu_pipeline.ingest.side_files import store_side_files
from tests.media.caption_bytes import pop_on, roll_up
from tests.ranking.archives import game, write

SRT = "1\r\n00:00:12,500 --> 00:00:14,000\r\n<i>{}</i>\r\n\r\n"
VTT = """WEBVTT

NOTE not spoken

00:01.000 --> 00:03.000 align:start
<v Ian>Duck &amp; cover
first line

00:03.000 --> 00:05.000
first line
second line
"""


@pytest.fixture
def stored(tmp_path):
    """Gives a game's words and the notices, after these files are put beside its source."""

    def store(files, **facts):
        for name, content in {"Final.mp4": "", **files}.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        archive, notices = tmp_path / "archive", []
        if not archive.exists():
            source = str(tmp_path / "Final.mp4")
            write(archive, game("final", source=source, duration_s=3000.0, **facts))
        with ArchiveWriter(archive) as writer:
            store_side_files(writer, list(writer.entries), notices.append)
        events = highlights.events(archive, "final")
        return [(round(one.start_s, 1), one.details["text"]) for one in events], notices

    return store


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("José Ramírez doubles", one) for one in ("utf-8-sig", "utf-16", "cp1252")),
        ("Müller trifft, schön! Señor Peña", "cp1252"),
        ("Какой гол забивает Дзюба на последней минуте", "utf-8"),
    ],
)
def test_text_is_read_in_the_encodings_that_people_save(stored, text, encoding):
    assert stored({"Final.srt": SRT.format(text).encode(encoding)})[0] == [(12.5, text)]


def test_a_file_belongs_to_the_longest_name_that_fits(stored):
    own = ["FINAL.SRT", "Final.en-GB.sdh.srt", "Final.mp4.srt", "final_eng.srt"]
    others = ["Final 2.srt", "Final.extra.srt", "Final-rerun.srt", "._Final.srt"]
    words, _ = stored({name: SRT.format(name) for name in own + others} | {"Final.extra.ts": ""})
    assert sorted(text for _, text in words) == own


def test_lines_that_scroll_are_stored_once(stored):
    assert stored({"Final.vtt": VTT})[0] == [(1, "Duck & cover first line"), (3, "second line")]


@pytest.mark.parametrize(
    ("timecode", "label", "expected_s"),
    [
        ("10:00:00;00", "10:40:00;00", 2400),
        ("10:00:00:00", "10:40:00:00", 2402.4),  # non-drop labels run slow
        ("23:50:00;00", "00:10:00;00", 1200),
        ("10:00:00;00", "00:00:20;00", 20),
        (None, "01:00:20;00", 20),
    ],
)
def test_scc_is_timed_by_the_timecode_of_the_source(stored, timecode, label, expected_s):
    sent = pop_on("HE SCORES", "AGAIN")
    scc = f"Scenarist_SCC V1.0\n\n{label}\t{sent.hex(' ', 2)}\n"
    words, _ = stored({"Final.scc": scc}, start_timecode=timecode, frame_rate="30000/1001")
    shown_s = expected_s + (len(sent) / 2 - 2) / 30
    assert words == [(pytest.approx(shown_s, abs=0.1), "HE SCORES AGAIN")]


def test_roll_up_gives_each_line_of_the_first_channel_once(stored):
    lines = ["GOAL!", "GOAL!", "GO ON, SON", "WHAT A FINISH"]
    sent = b"".join(roll_up(line) + roll_up("OTRO CANAL", channel=1) for line in lines)
    words, _ = stored({"Final.scc": f"Scenarist_SCC V1.0\n\n00:00:05;00\t{sent.hex(' ', 2)}\n"})
    assert [text for _, text in words] == lines


def test_changes_are_taken_up_and_a_bad_file_costs_nothing(stored, tmp_path):
    assert stored({}) == ([], [])
    assert stored({"Final.srt": SRT.format("one")})[0] == [(12.5, "one")]
    assert stored({}) == ([(12.5, "one")], [])
    assert stored({"Final.srt": SRT.format("another")})[0] == [(12.5, "another")]
    for files in ({"Final.srt": bytes(range(256)), "Final.scc": "", "Final.vtt": "WEBVTT"}, {}):
        words, notices = stored(files)
        assert words == [(12.5, "another")]
        assert sum("no timed text" in notice for notice in notices) == 3
    (tmp_path / "Final.srt").unlink()
    assert stored({})[0] == []


def test_a_side_file_is_found_on_s3(tmp_path):
    with s3_service() as service:
        source = service.put("final.mp4", b"pictures")
        service.put("final.es.srt", SRT.format("¡Gol!").encode())
        archive = write(tmp_path / "archive", game("final", source=source, duration_s=300.0))
        with ArchiveWriter(archive) as writer:
            store_side_files(writer, list(writer.entries), print)
    assert [play.start_s for play in highlights.rank(archive, search="gol")] == [10]
