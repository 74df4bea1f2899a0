"""From a game's tracks to its replays and breaks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpu_pipeline.core.events import Event, gradual_spans, shot_edges, spans_of
from gpu_pipeline.core.parameters import DEFAULT_STILLS, DEFAULTS, Parameters, PhaseParameters
from gpu_pipeline.core.spans import Span, covered_s, merge, runs, subtract
from gpu_pipeline.core.tracks import Track, Tracks
from gpu_pipeline.detectors.cuts.hard import motion_between_cuts
from gpu_pipeline.detectors.phases import cues, sound
from gpu_pipeline.detectors.phases.labels import Decision, break_events, replay_events
from gpu_pipeline.detectors.phases.model import (
    PHASES,
    UNKNOWN,
    Cue,
    Observations,
    Phase,
    State,
    Values,
    best_states,
)
from gpu_pipeline.detectors.phases.shots import Edge, Transition, find_edges
from gpu_pipeline.detectors.replays.slow_motion import find_slow_motion
from gpu_pipeline.detectors.replays.wipes import find_wipes
from gpu_pipeline.detectors.replays.zero_crossings import find_slow_motion_as_published
from gpu_pipeline.detectors.score_box import count_fixed_edges, find_overlays
from gpu_pipeline.detectors.stills import find_stills

AROUND_S = 15.0
MIN_HABITUAL_SLOWINGS = 4
VIEW_RARITY, PRIOR_VIEWS = 0.8, 8.0  # of the main view in replays, and the worth of that guess
# Evidence for each phase, for each observation.
IN_MAIN_VIEW = np.array([0.0, 0.0, -4.0, -3.0])  # that for a replay is learned
IN_BLANK = np.array([-0.5, -0.5, 0.0, -0.5])  # bars, black and the like join a break beside them


@dataclass(frozen=True)
class Broadcast:
    """All that is observed of a game before any of it is known to be live."""

    tracks: Tracks
    events: list[Event]
    parameters: Parameters
    edges: list[Edge]
    edges_s: Values  # with the file's two ends
    seams: Values
    slowed: list[Span]
    is_blank: NDArray[np.bool_]  # for each shot: lost, still or a supplied break
    box: Cue | None
    graphics: Cue | None
    cues: dict[str, Cue]


def observe(
    tracks: Tracks, events: list[Event], duration_s: float, parameters: Parameters = DEFAULTS
) -> Broadcast:
    """Measure the cues, given the cuts, gaps and supplied breaks. The game must have pictures."""
    own = parameters.phases
    cuts = sorted((event for event in events if event.kind == "cut"), key=lambda cut: cut.start_s)
    transitions = [(cut.details.get("from_s", cut.start_s), cut.start_s) for cut in cuts]
    stills = _stills(tracks, events, duration_s, [], parameters)
    blank = spans_of(events + [one for one in stills if one.details["cue"] != "caption"], "break")
    blank = merge(blank + spans_of(events, "gap"))
    overlays = find_overlays(tracks, parameters.overlays)
    shown = overlays[0].shown if overlays and overlays[0].is_box_shaped else None
    given = (tracks, transitions, spans_of(events, "gap"), duration_s, parameters.slow_motion)
    is_paper = parameters.methods == "paper"
    slowed = find_slow_motion_as_published(*given) if is_paper else find_slow_motion(*given, shown)
    edges = find_edges(
        tracks["signature"],
        cuts,
        find_wipes(tracks["signature"], parameters.wipes),
        _switches(shown) if shown else [],
        [time_s for span in (*slowed, *blank) for time_s in span],
        duration_s,
    )
    edges_s = np.array([0.0, *(edge.time_s for edge in edges), duration_s])
    cuts_s = np.array([edge.time_s for edge in edges if edge.kind != Transition.NONE])
    seen = {"cutting": cues.cutting(edges_s, cuts_s, own)}
    motion = motion_between_cuts(tracks, cuts_s, gradual_spans(cuts))
    # Commentary under a still picture is no studio.
    if len(motion) and np.percentile(motion.values, 90) > own.locked_off_speed:
        seen["activity"] = cues.activity(motion, sound.talk(tracks, edges_s), edges_s, own)
    if slowed:
        seen["slow_motion"] = cues.slow_motion(slowed, edges_s)
    box = cues.score_box(shown, edges_s) if shown else None
    logos = overlays[bool(shown) :]
    if box and _is_over_talk(box, seen.get("activity"), own):
        box = None
    if not box and "activity" in seen:
        seen["activity"] = seen["activity"]._replace(firmness=cues.FIRM_BUT_REPLAYS)
    graphics = box and cues.graphics(
        count_fixed_edges(tracks["borders"], parameters.overlays), motion, box, edges_s, own
    )
    seen |= {f"logo {n}": cues.logo(one.shown, edges_s, len(logos)) for n, one in enumerate(logos)}
    is_blank = cues.shares_covered(blank, edges_s) > 0.5
    seams = sound.seams(tracks, edges_s)[1:-1]
    return Broadcast(
        tracks, events, parameters, edges, edges_s, seams, slowed, is_blank, box, graphics, seen
    )


def find_phases(broadcast: Broadcast, main_view: list[Span] | None = None) -> list[Event]:
    """Replays and breaks, less the supplied ones, and any cut at their edges that was missed."""
    tracks, events, parameters = broadcast.tracks, broadcast.events, broadcast.parameters
    main_view, duration_s = merge(main_view or []), float(broadcast.edges_s[-1])
    decision = _decide(broadcast, main_view, parameters.phases)
    replays, breaks = replay_events(decision), break_events(decision, parameters.phases)
    if parameters.methods == "paper":
        published = [Event("replay", *span, {"cue": "slow_motion"}) for span in broadcast.slowed]
        replays = _outside(published, spans_of(breaks, "break"))
    stills = _stills(tracks, events + replays, duration_s, main_view, parameters)
    known = spans_of(events + stills, "break")
    found = [
        *_outside(stills, spans_of(events, "break")),
        *_outside(breaks, known),
        *_outside(replays, known + spans_of(events, "gap")),
    ]
    bounds_s = {time_s for event in found for time_s in (event.start_s, event.end_s)}
    found += [
        _missed_cut(edge)
        for edge in broadcast.edges
        if not edge.is_cut and edge.kind != Transition.NONE and bounds_s & {edge.time_s, *edge.span}
    ]
    return sorted(found, key=lambda event: event.start_s)


def _decide(broadcast: Broadcast, main_view: list[Span], parameters: PhaseParameters) -> Decision:
    """Take turns at labelling the shots and learning the cues from those labels."""
    tracks, edges_s, is_blank = broadcast.tracks, broadcast.edges_s, broadcast.is_blank
    in_view = cues.shares_covered(main_view, edges_s)
    looks = cues.observations(edges_s)
    # Talk is no sample of the venue, or a studio that once passed for live would vouch for itself.
    is_talk = _is_bare_talk(broadcast, in_view)
    transitions = np.array([edge.kind for edge in broadcast.edges], np.intp)
    transitions[(is_blank[:-1] | is_blank[1:]) & (transitions == Transition.NONE)] = Transition.CUT

    def seen_with(is_live: NDArray[np.bool_], is_replay: NDArray[np.bool_]) -> Observations:
        live = runs(is_live & ~is_blank & ~is_talk, edges_s[:-1], edges_s[-1])
        found = dict(broadcast.cues)
        if covered_s(live, 0, np.inf) >= parameters.min_live_s:
            found["colours"] = cues.colours(tracks["thumbnail"], edges_s, live)
        found["sound"] = cues.sound(sound.produced_sound(tracks, edges_s, live), edges_s)
        found = {name: _unless(cue, is_blank) for name, cue in found.items()}
        box, graphics = (
            cue and _unless(cue, is_blank) for cue in (broadcast.box, broadcast.graphics)
        )
        by_phase = IN_MAIN_VIEW.copy()
        by_phase[Phase.REPLAY] = _view_in_replays(in_view, looks * is_live, looks * is_replay)
        leans = np.where(is_blank[:, None], IN_BLANK, in_view[:, None] * by_phase) * looks[:, None]
        return Observations(edges_s, transitions, broadcast.seams, box, graphics, found, leans)

    seen, states = seen_with(_likely_live(broadcast, in_view), np.zeros_like(is_blank)), None
    if _only_slow_motion_marks_replays(broadcast):
        # The priors alone join such replays across the live play between, and would learn that.
        states = best_states(seen, None, parameters)
        states[(states == State.REPLAY) & (broadcast.cues["slow_motion"].levels == 0)] = State.LIVE
        seen = seen_with(PHASES[states] == Phase.LIVE, PHASES[states] == Phase.REPLAY)
    for _ in range(parameters.max_rounds):
        earlier, states = states, best_states(seen, states, parameters)
        if earlier is not None and np.array_equal(earlier, states):
            break
        seen = seen_with(PHASES[states] == Phase.LIVE, PHASES[states] == Phase.REPLAY)
    assert states is not None
    return Decision(broadcast.edges, seen, PHASES[states], is_blank, in_view)


def _view_in_replays(in_view: Values, live: Values, replay: Values) -> float:
    """The log of how much rarer the main view is in replays, given each shot's weight in both."""
    usual = max(float(in_view @ live / max(live.sum(), 1e-3)), 1e-3)
    rarity = (in_view @ replay / usual + PRIOR_VIEWS * VIEW_RARITY) / (replay.sum() + PRIOR_VIEWS)
    return float(np.clip(np.log(rarity), -1, 0))


def _likely_live(broadcast: Broadcast, in_view: Values) -> NDArray[np.bool_]:
    """A first guess: shots with the box or the main view, or else long ones among their like."""
    if broadcast.box:
        return (broadcast.box.levels == 1) | (in_view > 0.5)
    edges_s = broadcast.edges_s
    is_steady = broadcast.cues["cutting"].levels >= 2
    steady_s = np.append(0, np.cumsum(is_steady * np.diff(edges_s)))
    from_s, to_s = (edges_s[:-1] - AROUND_S).clip(0), (edges_s[1:] + AROUND_S).clip(0, edges_s[-1])
    around_s = np.interp(to_s, edges_s, steady_s) - np.interp(from_s, edges_s, steady_s)
    is_live = is_steady & (around_s > (to_s - from_s) / 2)
    return (is_live & ~_is_bare_talk(broadcast, in_view)) | (in_view > 0.5)


def _is_bare_talk(broadcast: Broadcast, in_view: Values) -> NDArray[np.bool_]:
    """Whether each shot is talk to a still camera, outside the main view of a game with no box."""
    activity = None if broadcast.box else broadcast.cues.get("activity")
    return (in_view <= 0.5) & (activity.levels == 0 if activity else False)


def _only_slow_motion_marks_replays(broadcast: Broadcast) -> bool:
    has_wipes = any(edge.kind == Transition.WIPE for edge in broadcast.edges)
    return len(broadcast.slowed) >= MIN_HABITUAL_SLOWINGS and not (broadcast.box or has_wipes)


def _is_over_talk(box: Cue, activity: Cue | None, parameters: PhaseParameters) -> bool:
    """Whether it is mostly shown while people talk to a still camera, as a studio's ticker is."""
    if activity is None:
        return False
    shown = box.weights * (box.levels == 1)
    return bool(shown[activity.levels == 0].sum() > parameters.ticker_talk_share * shown.sum())


def _switches(shown: Track) -> list[Span]:
    rows = np.flatnonzero(shown.values[1:] != shown.values[:-1])
    return list(zip(shown.times_s[rows].tolist(), shown.times_s[rows + 1].tolist(), strict=True))


def _stills(
    tracks: Tracks,
    events: list[Event],
    duration_s: float,
    main_view: list[Span],
    parameters: Parameters,
) -> list[Event]:
    if len(tracks["look"]) < 2:
        return []
    own = parameters.stills or DEFAULT_STILLS
    return find_stills(tracks, events, shot_edges(events, duration_s), main_view, own)


def _unless(cue: Cue, is_blank: NDArray[np.bool_]) -> Cue:
    return cue._replace(levels=np.where(is_blank, UNKNOWN, cue.levels))


def _outside(events: list[Event], taken: list[Span]) -> list[Event]:
    return [
        Event(event.kind, *part, event.details)
        for event in events
        for part in subtract([(event.start_s, event.end_s)], taken)
    ]


def _missed_cut(edge: Edge) -> Event:
    from_s, to_s = edge.span
    details = {"after_s": from_s, "exact": True, "gradual": True, "from_s": from_s, "to_s": to_s}
    return Event("cut", edge.time_s, edge.time_s, details)
