"""One game in several files is read, stored and delivered as one."""

import csv
import json
import shutil
from itertools import pairwise
from math import inf
from xml.etree import ElementTree

import av
import numpy as np
import opentimelineio as otio
import pytest

from benchmarks.synthetic.programmes import Collector, analyse, encode, picture, read
from gpu_pipeline import CutRow, export, inspect, reel, status, words
from gpu_pipeline.analysis import game as analysis
from gpu_pipeline.analysis.chunks import join
from gpu_pipeline.analysis.extract import extract
from gpu_pipeline.api import run as running
from gpu_pipeline.api.run import run
from gpu_pipeline.archive import play_by_play
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.archive.votes import Edit, Vote, VoteStore
from gpu_pipeline.core.errors import MediaError, UsageError
from gpu_pipeline.delivery.outputs import prepare_outputs
from gpu_pipeline.ingest import following
from gpu_pipeline.ingest.discover import find_games
from gpu_pipeline.media.damage import gap_events
from gpu_pipeline.media.joined.streams import join_files
from gpu_pipeline.media.packets import SOFTWARE
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.seek import SpanReader
from tests.api import test_growing
from tests.api.test_growing import follow, in_this_process
from tests.media import test_captures

SMALL = {"size": (160, 90)}
MPEG2 = {"codec": "mpeg2video", "options": {"g": "12", "bf": "2", "b": "900k"}}
FIRST, SECOND = {"span_s": (0, 3)}, {"span_s": (3, 6), "shift_s": -3}
masters, clean, multiplex = test_growing.masters, test_captures.clean, test_captures.multiplex
SRT = "1\n00:00:01,000 --> 00:00:02,000\nWhat a catch\n"


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr(running, "dispatch", in_this_process)


def remux(source, path, keep=("video", "audio"), form=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(source)) as given, av.open(str(path), "w", form, options=options) as output:
        kept = [stream for stream in given.streams if stream.type in keep]
        streams = {stream.index: output.add_stream_from_template(stream) for stream in kept}
        for packet in given.demux(kept):
            if packet.size:
                packet.stream = streams[packet.stream.index]
                output.mux(packet)
    return path


def playlist(source, path, keep=("video", "audio"), kind="mpegts", **options):
    header = {"hls_fmp4_init_filename": f"{path.stem}.mp4"}
    options = {"hls_time": "1", "hls_list_size": "0", "hls_segment_type": kind} | header | options
    return remux(source, path, keep, "hls", **options)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("whole") / "whole.mp4", **SMALL)


def shows(frame, time_s):
    """Whether a frame is the programme's picture of that time, and not a neighbour."""
    seen = frame.to_ndarray(format="rgb24", src_colorspace="ITU709", width=160, height=90)
    near_s = (time_s, max(0, time_s - 0.08) or 1, time_s + 0.08)
    return np.argmin([np.abs(seen - picture(s, (160, 90)).astype(int)).mean() for s in near_s]) == 0


def assert_is_the_programme(source, frames=150):
    found, batch, sound = read(source, every_frame=True)
    assert (found.frames, found.frames_decoded) == (frames, frames)
    assert found.duration_s == pytest.approx(6) and not gap_events(found.tracks["gaps"])
    steps = batch.luma.float().diff(dim=0).abs().mean((1, 2))
    assert {2, 4} <= set(batch.times_s[1:][steps.topk(3).indices].round(3))
    loud_s = np.flatnonzero(np.abs(sound) > 0.1) * 6 / len(sound)
    assert [loud_s[0], loud_s[-1]] == pytest.approx([3, 3.5], abs=0.03)
    info, keyframes = found.info, found.tracks["keyframes"]
    with SpanReader(info, keyframes) as reader:
        for start_s in (4.4, 2.8, 0.4):
            decoded = list(reader.frames(start_s, start_s + 0.4))
            pictures = [one for one in decoded if not one.track]
            assert pictures[0].time_s == pytest.approx(start_s)
            assert all(shows(one.frame, one.time_s) for one in pictures)
            heard_s = [one.time_s for one in decoded if one.track]
            assert min(heard_s) <= start_s + 1e-3 and max(heard_s) > start_s + 0.33
    spans = pairwise([0.0, 2.5, 5.0, inf])
    chunks = join(extract(info, [Collector()], [], SOFTWARE, one, keyframes) for one in spans)
    assert chunks.frames == frames and not len(chunks.tracks["gaps"])


@pytest.mark.parametrize(
    ("names", "second", "frames"),
    [
        (("a.mp4", "b.mp4"), {"size": (320, 180), "rate": 50}, 225),
        (("a.ts", "b.ts"), {}, 150),
        (("a.mkv", "b.mxf"), MPEG2 | {"audio_codec": "pcm_s16le", "tracks": ((1,), (1,))}, 150),
    ],
)
def test_halves_of_any_kind(tmp_path, names, second, frames):
    first = encode(tmp_path / names[0], **SMALL, **FIRST)
    later = encode(tmp_path / names[1], **SMALL | SECOND | second)
    assert_is_the_programme(join_files(map(str, (first, later))), frames)


def test_a_half_that_is_cut_short_leaves_a_gap(tmp_path):
    first = encode(tmp_path / "a.mp4", container_options={"movflags": "faststart"}, **FIRST)
    later = encode(tmp_path / "b.mp4", **SECOND)
    first.write_bytes(first.read_bytes()[: first.stat().st_size * 2 // 3])
    result = analyse(join_files(map(str, (first, later))), sport="generic")
    (gap,) = gap_events(result.tracks["gaps"])
    assert (result.record.status, result.record.duration_s, gap.end_s) == ("partial", 6, 3)
    later.write_bytes(b"no film")
    with pytest.raises(MediaError, match=r"b\.mp4: not a media file"):
        probe(result.record.source)


def dvd(whole, folder):
    content = encode(folder / "a.vob", audio_codec="mp2", **SMALL, **MPEG2).read_bytes()
    (folder / "a.vob").rename(folder / "VIDEO_TS.VOB")
    edge = len(content) // 2048 // 2 * 2048
    (folder / "VTS_01_1.VOB").write_bytes(content[:edge])
    (folder / "VTS_01_2.VOB").write_bytes(content[edge:])


def unmerged(whole, folder):
    remux(whole, folder / "Final.f137.mp4", ["video"])
    remux(whole, folder / "Final.f140.m4a", ["audio"])


def op_atom(whole, folder):
    recipe = MPEG2 | {"audio_codec": "pcm_s16le", "tracks": ((1,),)}
    master = encode(folder / ".a.mxf", **SMALL, **recipe)
    remux(master, folder / "VIDEO/0001AB.MXF", ["video"], "mxf_opatom")
    for name in ("0001AB00", "0001AB01"):
        remux(master, folder / f"AUDIO/{name}.MXF", ["audio"], "mxf_opatom")


def master_playlist(whole, folder, kind="mpegts"):
    playlist(whole, folder / "v/v.m3u8", ["video"], kind, output_ts_offset="9")
    playlist(whole, folder / "a/a.m3u8", ["audio"], kind, output_ts_offset="9")
    (folder / "master.m3u8").write_text(
        '#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",DEFAULT=YES,URI="a/a.m3u8"\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=9,RESOLUTION=160x90,AUDIO="a"\nv/v.m3u8\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=99,RESOLUTION=1280x720,AUDIO="a"\nnot/fetched.m3u8\n'
    )


def two_periods(whole, folder, kind="mpegts"):
    first = playlist(encode(folder / ".a.mp4", **SMALL, **FIRST), folder / "a.m3u8", kind=kind)
    later = encode(folder / ".b.mp4", span_s=(3, 6), shift_s=-3)
    later = playlist(later, folder / "b.m3u8", kind=kind, output_ts_offset="60")
    text = first.read_text().replace("#EXT-X-ENDLIST", "#EXT-X-DISCONTINUITY")
    first.write_text(text + later.read_text().partition("SEQUENCE:0\n")[2])
    later.unlink()


FOLDERS = {
    "dvd": dvd,
    "unmerged": unmerged,
    "op_atom": op_atom,
    "ts": lambda whole, folder: playlist(whole, folder / "index.m3u8"),
    "fmp4": lambda whole, folder: playlist(whole, folder / "index.m3u8", kind="fmp4"),
    "ranges": lambda whole, folder: playlist(whole, folder / "a.m3u8", hls_flags="single_file"),
    "sliding": lambda whole, folder: playlist(whole, folder / "a.m3u8", hls_list_size="2"),
    "ts master": master_playlist,
    "fmp4 master": lambda whole, folder: master_playlist(whole, folder, "fmp4"),
    "ts periods": two_periods,
    "fmp4 periods": lambda whole, folder: two_periods(whole, folder, "fmp4"),
}


@pytest.mark.parametrize("kind", FOLDERS)
def test_a_folder_holds_one_game(whole, tmp_path, kind):
    FOLDERS[kind](whole, tmp_path)
    (game,) = find_games([tmp_path])
    assert_is_the_programme(game.source)


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_missing_segments_are_gaps(whole, tmp_path, kind):
    source = playlist(whole, tmp_path / "s.m3u8", kind=kind)
    for number in (0, 2, 5):
        next(tmp_path.glob(f"s{number}.*")).unlink()
    gaps = gap_events(read(source)[0].tracks["gaps"])
    found = [(gap.start_s, gap.end_s) for gap in gaps]
    assert np.array(found) == pytest.approx(np.array([(0, 1), (2, 3), (5, 6)]))


@pytest.mark.parametrize(
    "line",
    [
        "http://example.invalid/s0.ts",
        "../outside.ts",
        "%2e%2e/outside.ts",
        "link.ts",
        '#EXT-X-MAP:URI="file:///outside.ts"',
    ],
)
def test_a_playlist_reads_only_its_own_folder(whole, tmp_path, line):
    source = playlist(whole, tmp_path / "game/s.m3u8")
    shutil.copy(tmp_path / "game/s0.ts", tmp_path / "outside.ts")
    source.write_text(source.read_text().replace("s0.ts", line))
    if line == "link.ts":
        (tmp_path / "game/link.ts").symlink_to(tmp_path / "outside.ts")
    (found,) = inspect([source])
    assert "outside its folder" in found.problem


@pytest.fixture
def halves(tmp_path):
    (folder := tmp_path / "in").mkdir()
    encode(folder / "a.mov", timecode="10:00:00:00", **SMALL, **FIRST)
    encode(folder / "b.mov", timecode="14:00:00:00", **SMALL, **SECOND)
    (folder / "games.csv").write_text("source,game,teams\na.mov,final,\nb.mov,final,A v B\n")
    return folder


def test_halves_are_delivered_from_their_own_files(halves, tmp_path):
    archive, cut = tmp_path / "archive", [CutRow("final", 2.6, 3.6)]
    (halves / "b.srt").write_text(SRT)
    run([halves / "games.csv"], archive, sport="generic")
    assert [(one.start_s, one.details["text"]) for one in words(archive, "final", 0, 6)] == [
        (4, "What a catch")
    ]
    moved = halves.rename(tmp_path / "moved")
    with pytest.raises(UsageError, match="is the source of final"):
        prepare_outputs([moved / "b.mov"], archive, status(archive))
    assert not run([moved], archive).worked_on
    (record,) = status(archive)
    assert (record.game, record.teams, record.file_starts_s) == ("final", "A v B", (0, 3))
    export(archive, tmp_path / "cut.csv", cut=cut)
    rows = list(csv.DictReader((tmp_path / "cut.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["source"], row["source_in"], row["source_out"]) for row in rows] == [
        (str(moved / "a.mov"), "10:00:02:15", "10:00:03:00"),
        (str(moved / "b.mov"), "14:00:00:00", "14:00:00:15"),
    ]
    assert [float(row["out_s"]) for row in rows] == pytest.approx([3, 3.6])
    export(archive, tmp_path / "cut.edl", cut=cut, remap={str(moved): "/suite"})
    assert "FILE: /suite/b.mov" in (tmp_path / "cut.edl").read_text()
    clips = reel(archive, tmp_path / "clips", cut=[*cut, CutRow("final", 4, 4.2)], split="clip")
    with av.open(str(clips.files[0])) as across, av.open(str(clips.files[1])) as later:
        frames = list(across.decode(video=0))
        assert len(frames) == 25 and all(shows(f, 2.6 + f.time) for f in frames)
        assert later.streams.video[0].metadata["timecode"] == "14:00:01:00"


def test_timelines_link_sound_files(whole, tmp_path):
    unmerged(whole, tmp_path / "in")
    run([tmp_path / "in"], archive := tmp_path / "archive", sport="generic")
    for suffix in ("otio", "xml", "fcpxml", "edl", "json"):
        export(archive, tmp_path / f"cut.{suffix}", cut=[CutRow("Final", 2, 4)])
    clips = otio.adapters.read_from_file(str(tmp_path / "cut.otio")).find_clips()
    assert [(c.media_reference.name, c.source_range.start_time.value) for c in clips] == [
        ("Final.f137.mp4", 50),
        ("Final.f140.m4a", 50),
    ]
    items = ElementTree.parse(tmp_path / "cut.xml").findall(".//audio/track/clipitem")
    assert [(one.find("file").get("id"), one.findtext("in")) for one in items] == [
        ("file-2", "50")
    ] * 2
    assert ElementTree.parse(tmp_path / "cut.fcpxml").find(".//asset-clip[@lane]") is not None
    assert "AA    C        00:00:02:00 00:00:04:00" in (tmp_path / "cut.edl").read_text()
    assert json.loads((tmp_path / "cut.json").read_text())[0]["sound"].endswith(".m4a")


def test_games_stored_singly_lose_nothing_when_joined(halves, tmp_path):
    archive = tmp_path / "archive"
    (tmp_path / "breaks.csv").write_text("game,start_s,end_s\na,0,0.5\nb,2,3\n")
    (tmp_path / "lines.csv").write_text("game,time,text\nb,1,Caught\n")
    lists = {"breaks": tmp_path / "breaks.csv", "play_by_play": tmp_path / "lines.csv"}
    run([halves], archive, sport="generic", **lists)
    first, second = (one.game_id for one in status(archive))
    edits = [Edit(second, 1, 2, "in_s", 0.5), Edit(second, 1, 2, "title", "7")]
    VoteStore(archive).add_round("ann", [Vote(second, "b", 1, 2, "keep")], edits)
    for inputs in ([halves / "games.csv"], [halves]):
        run(inputs, archive)
        single, joined = sorted(Archive(archive).entries(), key=lambda entry: entry.game.name)
        assert (joined.game.game_id, joined.game.sport) == (first, "generic")
        assert joined.game.breaks == ((0, 0.5), (5, 6)) and joined.record.duration_s == 6
        assert single.is_replaced and "part of final" in single.record.reason
        assert VoteStore(archive).rounds("ann")[0][1:] == [Vote(first, "final", 4, 5, "keep")]
        moved = {Edit(first, 4, 5, "in_s", 3.5), Edit(first, 4, 5, "title", "7")}
        assert set(VoteStore(archive).edits("ann")) == {*edits, *moved}
        table = Archive(archive).segments()
        places = (
            np.array([one]) for one in ([g.game for g in table.games].index("final"), 3.9, 4.1)
        )
        assert play_by_play.titles_by_row(archive, table.games, *places) == {0: "Caught"}


def test_encrypted_or_remote_hls_is_refused_with_the_cause(masters, tmp_path):
    path = playlist(masters[".ts"], tmp_path / "s.m3u8", ["video"], "mpegts", hls_time="2")
    key = '#EXT-X-KEY:METHOD=AES-128,URI="key.bin"\n#EXTINF'
    path.write_text(path.read_text().replace("#EXTINF", key, 1))
    with pytest.raises(MediaError, match="are encrypted"):
        probe(str(path))
    with pytest.raises(MediaError, match="only from local folders"):
        probe("s3://bucket/s.m3u8")


def test_votes_and_breaks_stay_with_their_programme(multiplex, tmp_path):
    (tmp_path / "in").mkdir()
    source, archive = multiplex.rename(tmp_path / "in/mux.ts"), tmp_path / "archive"
    (tmp_path / "breaks.csv").write_text("game,start_s,end_s\nmux,0,1\n")
    run([source], archive, sport="generic", programme=1, breaks=tmp_path / "breaks.csv")
    (first,) = Archive(archive).entries()

    def ranked():
        entries = (one for one in Archive(archive).entries() if not one.is_replaced)
        return {e.game.name: (e.record.programme, e.game.game_id, e.game.breaks) for e in entries}

    run([source], archive, sport="generic", programme=7)
    one, two = (1, first.game.game_id, ((0, 1),)), ranked()["mux"]
    assert two[0] == 7 and two[1] != one[1] and not two[2]
    (tmp_path / "in/games.csv").write_text("source,game,programme\nmux.ts,one,1\nmux.ts,two,7\n")
    for given in (tmp_path / "in/games.csv", tmp_path / "in"):
        run([given], archive)
        assert ranked() == {"one": one, "two": two}


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_a_sliding_playlist_is_followed(masters, tmp_path, monkeypatch, kind):
    folder, archive, spans = tmp_path / "in", tmp_path / "archive", []
    finished = playlist(masters[".ts"], tmp_path / "all/s.m3u8", ["video"], kind, hls_time="2")
    head, *entries = finished.read_text().removesuffix("#EXT-X-ENDLIST\n").split("#EXTINF")
    folder.mkdir()

    def logged(info, video, audio, options, span, keyframes, **named):
        spans.append(span)
        return extract(info, video, audio, options, span, keyframes, **named)

    def story():
        for count in (16, 22, 25):
            names = [entry.split()[-1] for entry in entries[:count]]
            for name in {*names, "s.mp4"} - {path.name for path in folder.iterdir()}:
                if (finished.parent / name).exists():
                    shutil.copy(finished.parent / name, folder)
            top = head.replace("SEQUENCE:0", f"SEQUENCE:{count - 3}")
            (folder / "s.m3u8").write_text("#EXTINF".join([top, *entries[count - 3 : count]]))
            if count == 25:
                monkeypatch.setattr(following._Source, "is_growing", lambda *_: False)
            yield

    monkeypatch.setattr(analysis, "extract", logged)
    follow(monkeypatch, folder, archive, story())
    assert spans == [(0, 27.5), (27.5, 37.5), (37.5, inf)]
    (record,) = status(archive)
    assert (record.status, record.frames, record.is_growing) == ("done", 1250, False)


def test_a_recorder_that_deletes_segments_costs_nothing_stored(masters, tmp_path, monkeypatch):
    source = playlist(masters[".ts"], tmp_path / "in/s.m3u8", ["video"], hls_time="2")
    head, *entries = source.read_text().removesuffix("#EXT-X-ENDLIST\n").split("#EXTINF")

    def story():
        for first in (0, 2, 4):
            top = head.replace("SEQUENCE:0", f"SEQUENCE:{first}")
            source.write_text("#EXTINF".join([top, *entries[first : first + 7]]))
            for number in range(first):
                source.with_name(f"s{number}.ts").unlink(missing_ok=True)
            yield

    next(steps := story())
    follow(monkeypatch, source.parent, tmp_path / "archive", steps)
    (record,) = status(tmp_path / "archive")
    assert (record.status, record.duration_s) == ("partial", 7.5)
    assert "deletes old HLS segments" in record.reason
