"""Which readings become events."""

from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_pipeline.scoreboard.readings import Reading, Shown, from_track, to_track
from gpu_pipeline.scoreboard.timeline import name_events, score_events
from gpu_pipeline.sports.registry import SPORTS

TEXT = st.text('aZ 9"\\\n\0é陳🏏', max_size=12)


def kept(sport, *runs, every_s=2.0):
    """Each run is a score such as "1 0", and how many pictures show it."""
    scores = [dict(zip("AB", text.split(), strict=False)) for text, n in runs for _ in range(n)]
    readings = [Reading(at * every_s, [Shown(score)], []) for at, score in enumerate(scores)]
    events = score_events(readings, SPORTS[sport].score_rules)
    return [" ".join(event.details["score"].values()) for event in events]


def test_a_lasting_misreading_is_thrown_out():
    for wrong in ("88 30", "23 30"):
        runs = ("26 30", 20), (wrong, 15), ("30 30", 20)
        assert kept("basketball", *runs) == ["26 30", "30 30"]


def test_a_jump_across_an_edit_is_kept():
    assert kept("cricket", ("90-5", 2), ("130-6", 1), ("136-6", 2)) == ["90-5", "130-6", "136-6"]


def test_a_goal_is_taken_back_but_not_by_a_replay_of_the_old_box():
    assert kept("soccer", ("0 0", 50), ("1 0", 30), ("0 0", 50)) == ["0 0", "1 0", "0 0"]
    assert kept("soccer", ("0 0", 50), ("1 0", 30), ("0 0", 6), ("1 0", 50)) == ["0 0", "1 0"]


def test_a_rolling_counter_does_not_split_a_six():
    runs = ("110-5", 9), ("112-5", 1), ("116-5", 9)
    assert kept("cricket", *runs, every_s=0.5) == ["110-5", "116-5"]


def test_one_picture_is_not_enough_for_a_jump_at_the_end():
    assert kept("basketball", ("46 40", 9), ("146 40", 1)) == ["46 40"]
    assert kept("basketball", ("46 40", 9), ("48 40", 1)) == ["46 40", "48 40"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(TEXT, max_size=40), TEXT)
def test_any_text_survives_the_track_and_names_give_way_to_the_score(names, side):
    reading = Reading(1.5, [Shown({side: "28-0"}, side)], names)
    (stored,) = from_track(to_track([reading]))
    assert stored == reading._replace(names=names[: len(stored.names)])
    assert len(stored.names) >= min(1, len(names))


def test_a_score_in_one_of_several_distant_pictures_is_no_rolling_counter():
    runs = ("90-5", 9), ("94-5", 1), ("96-5", 9)
    assert kept("cricket", *runs, every_s=2.5) == ["90-5", "94-5", "96-5"]


def test_a_name_outlasts_a_replay_and_a_watermark_is_no_name():
    box = [Shown({"ENG": "28-0"})]
    seen = [(box, ["ROOT", "SKY"])] * 2 + [([], ["SKY"])] * 3 + [(box, ["ROOT", "SKY"])] * 2
    (event,) = name_events([Reading(10.0 * at, *one) for at, one in enumerate(seen)])
    assert (event.details["text"], event.start_s, event.end_s) == ("ROOT", 0, 60)
