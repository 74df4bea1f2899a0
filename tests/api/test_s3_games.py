"""Whole games and deliveries from a service on loopback that counts and fails."""

import json
from dataclasses import replace

import av
import pytest

from benchmarks.harness.s3_service import s3_service
from benchmarks.synthetic.numbered import beep_times_s, described, read_numbers, segment
from gpu_pipeline.api.run import run
from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.core.games import GameResult
from gpu_pipeline.delivery.deliver import export, reel
from gpu_pipeline.demo.tennis import write_points
from gpu_pipeline.demo.tennis_court import Rally
from gpu_pipeline.media import s3, s3_stream
from gpu_pipeline.scheduling import divided
from tests.delivery.sources import write_numbered
from tests.ranking.archives import write
from tests.review.clients import preview_address, signed_in


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setattr(s3, "FIRST_PAUSE_S", 0.001)
    # As with a real game, memory holds only a small part of these.
    for name, blocks in {"IN_MEMORY": 8, "FURTHEST_AHEAD": 2, "LARGEST_REQUEST": 2}.items():
        monkeypatch.setattr(s3_stream, name, blocks)
    with s3_service() as service:
        yield service


@pytest.fixture(scope="module")
def tennis(tmp_path_factory):
    """A point in both containers, padded to a broadcast's bit rate with H.264 filler."""
    folder = tmp_path_factory.mktemp("tennis")
    write_points(folder / "lean.ts", [Rally.random(2, 2.5, seed=1)], "clay", seed=0)
    filler = b"\0\0\1\x0c" + b"\xff" * 50_000 + b"\x80"
    for name in ("point.ts", "point.mp4"):
        with av.open(str(folder / "lean.ts")) as lean, av.open(str(folder / name), "w") as output:
            streams = [output.add_stream_from_template(stream) for stream in lean.streams]
            for packet in (packet for packet in lean.demux() if packet.size):
                padded = av.Packet(bytes(packet) + filler * (packet.stream.type == "video"))
                for field in ("pts", "dts", "time_base", "duration", "is_keyframe"):
                    setattr(padded, field, getattr(packet, field))
                padded.stream = streams[packet.stream_index]
                output.mux(padded)
    return folder


@pytest.mark.parametrize(("name", "is_divided"), [("point.mp4", True), ("point.ts", False)])
def test_a_game_is_fetched_about_once_while_5_percent_of_requests_fail(
    service, tennis, tmp_path, monkeypatch, name, is_divided
):
    if is_divided:
        monkeypatch.setattr(divided, "S3_BYTES_FOR_SAMPLES", 0)
        monkeypatch.setattr(divided, "S3_BYTES_PER_PIECE", 1)
    content = (tennis / name).read_bytes()
    service.failing_share = 0.05
    (record,) = run(service.put(name, content), tmp_path, device="cpu").worked_on
    assert (record.status, record.sport) == ("done", "tennis")
    assert sum(event.kind == "swing" for event in Archive(tmp_path).events("point")) == 2
    assert service.faults
    assert len(content) < service.sent_bytes <= 1.2 * len(content)


@pytest.mark.parametrize("name", ["point.mp4", "point.ts"])
@pytest.mark.parametrize("cause", ["was replaced", "in 10 attempts"])
def test_a_game_that_cannot_be_read_to_its_end_fails_with_the_cause(
    service, tennis, tmp_path, monkeypatch, capfd, name, cause
):
    content, draw_fault = (tennis / name).read_bytes(), service.draw_fault

    def upset_midway():
        if service.sent_bytes > 0.7 * len(content):
            if cause != "was replaced":
                return "503"
            service.put(name, content[::-1])
        return draw_fault()

    monkeypatch.setattr(service, "draw_fault", upset_midway)
    (record,) = run(service.put(name, content), tmp_path, device="cpu").worked_on
    assert record.status == "failed"
    assert record.reason.startswith(f"cannot read s3://games/{name}") and cause in record.reason
    assert "Traceback" not in capfd.readouterr().err


@pytest.fixture(params=["mp4", "ts"])
def archive(service, tmp_path, request):
    """One play, from 1.6 s to 3.6 s of a numbered game that is only on S3."""
    local = write_numbered(tmp_path / f"final.{request.param}", 25)
    source = service.put(f"May/é #1.{request.param}", local.read_bytes())
    record = replace(described(local), source=source)
    local.unlink()
    service.failing_share = 0.05
    return write(tmp_path / "archive", GameResult(record, segments=[segment((1.6, 3.6), 1)]))


def test_a_reel_holds_the_plays_frames_and_sound(archive, tmp_path):
    (path,) = reel(archive, tmp_path / "reel.mp4", loudness="none").files
    assert read_numbers(path) == list(range(40, 90))
    assert beep_times_s(path) == pytest.approx([0.4, 1.4], abs=0.01)


def test_timelines_point_at_s3_or_at_a_copy(archive, tmp_path):
    for form in ("edl", "xml", "otio"):
        assert "`remap=` s3://" in export(archive, tmp_path / f"cut.{form}").notes[0]
    assert "s3://games/May/%C3%A9%20%231." in (tmp_path / "cut.xml").read_text()
    assert not export(archive, tmp_path / "cut.json").notes
    assert json.loads((tmp_path / "cut.json").read_text())
    assert not export(archive, tmp_path / "cut.xml", remap={"s3://games": "/Volumes/Games"}).notes
    assert "file://localhost/Volumes/Games/May/%C3%A9%20%231." in (tmp_path / "cut.xml").read_text()


def test_review_shows_the_play_or_why_it_cannot(service, archive, tmp_path):
    client = signed_in(archive, tmp_path)
    (play,) = client.get("/api/plays").json["plays"]
    (tmp_path / "preview.mp4").write_bytes(client.get(preview_address(play)).data)
    assert read_numbers(tmp_path / "preview.mp4") == list(range(40, 90))
    assert client.get(play["thumbnail"]).data.startswith(b"\xff\xd8")
    service.archived.update(service.objects)
    assert "Glacier" in client.get(preview_address(play)).json["error"]


def test_a_replaced_source_is_not_delivered(service, archive, tmp_path):
    ((key, (content, _)),) = service.objects.items()
    service.put(key, content[::-1])
    with pytest.raises(MediaError, match="has changed since it was analysed"):
        reel(archive, tmp_path / "reel.mp4")
    assert not (tmp_path / "reel.mp4").exists()
