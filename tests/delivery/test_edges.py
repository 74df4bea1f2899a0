"""A skimmed game's cuts are inexact or overlooked, and its delivered edges are exact."""

import json
from bisect import bisect
from dataclasses import replace

import pytest

from benchmarks.synthetic.numbered import described, segment
from benchmarks.synthetic.programmes import encode, picture
from gpu_pipeline import CutRow, export, rank
from gpu_pipeline.archive.writer import ArchiveWriter
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.games import GameResult


def seen(after_s, time_s):
    return Event("cut", time_s, time_s, {"after_s": after_s, "exact": False})


@pytest.fixture
def source(tmp_path):
    """Its shots change at frames 50 and 100."""
    return encode(tmp_path / "a.mp4", size=(160, 90))


def archived(source, events, spans):
    plays = [segment(span, 1) for span in spans]
    with ArchiveWriter(source.with_name("archive")) as writer:
        writer.write(GameResult(described(source), events=events, segments=plays))
    return writer.path


def exported(archive, **options):
    made = export(archive, archive.with_name("cut.json"), **options)
    rows = json.loads(made.files[0].read_text())
    return [(row["in_frame"], row["out_frame"]) for row in rows], " ".join(made.notes)


def test_neighbours_meet_on_the_frame_of_the_cut(source):
    cuts = [seen(1.92, 2.08), seen(3.2, 4.8)]
    archive = archived(source, cuts, [(0.4, 2.08), (2.08, 4.8), (4.8, 5.6)])
    assert exported(archive) == ([(10, 50), (50, 100), (100, 140)], "")
    assert exported(archive, handles_s=0.2)[0] == [(5, 50), (50, 100), (100, 145)]


def test_stray_frames_of_a_cut_that_was_overlooked_are_shed(source):
    archive = archived(source, [seen(5, 5.2)], [(1.88, 4.04)])
    assert exported(archive)[0] == [(50, 100)]


def test_the_longest_stray_shot_is_shed_at_either_edge(source):
    archive = archived(source, [seen(5, 5.2)], [(1.6, 4.4)])
    assert exported(archive)[0] == [(50, 100)]


def test_several_brief_shots_at_an_edge_are_all_shed(tmp_path):
    def montage(time_s, size):
        return picture(2 * bisect([1, 1.32, 4.6, 4.92], time_s + 1e-3) % 4 + time_s / 6, size)

    source = encode(tmp_path / "a.mp4", size=(160, 90), draw=montage)
    assert exported(archived(source, [seen(5.4, 5.6)], [(0.8, 5.12)]))[0] == [(33, 115)]


def test_in_a_cut_list_only_the_untrimmed_edges_of_plays_are_made_exact(source):
    archive = archived(source, [seen(1.92, 2.08), seen(3.92, 4.08)], [(2.08, 4.08)])
    (play,) = rank(archive)
    cut = [play, replace(play, clip_start_s=1.92), CutRow(play.game, 2.08, 4.08)]
    assert exported(archive, cut=cut)[0] == [(50, 100), (48, 100), (52, 102)]


def test_exact_starts_never_make_a_delivery_too_long(source):
    archive = archived(source, [seen(1.6, 2.6)], [(2.6, 3.6)])
    assert exported(archive, length_s=1.1)[0] == [(65, 90)]
    assert exported(archive, length_s=1.7)[0] == [(50, 90)]


def test_without_the_source_edges_stay_clear_of_cuts_and_are_called_approximate(source):
    archive = archived(source, [seen(1.92, 2.08), seen(3.92, 4.08)], [(2.08, 4.08)])
    source.unlink()
    frames, notes = exported(archive)
    assert frames == [(52, 98)] and "approximate" in notes
