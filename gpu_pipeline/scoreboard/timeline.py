"""From readings to `score` and `on_screen` events. The sport's rules throw out what cannot be."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from gpu_pipeline.core.events import Event
from gpu_pipeline.scoreboard.readings import Reading
from gpu_pipeline.sports.score_rules import Score, ScoreRules

# How long a score must stand to outweigh the rules.
TAKE_BACK_S = 20.0  # it returns to an earlier one: longer than a replay that shows the old box
RESTART_S = 90.0  # nothing leads to it: a new match or innings
LOOK_BACK = 40  # runs
PASSING_S = 1.3  # between the pictures on either side of a number that a counter rolls through
BETWEEN_LOOKS_S = 3.0  # up to here, a score is taken to appear halfway between two pictures


@dataclass
class Run:
    """One score, read in successive pictures of the box."""

    score: Score
    start_s: float
    times_s: list[float] = field(default_factory=list)
    servers: Counter[str | None] = field(default_factory=Counter)


def score_events(readings: Sequence[Reading], rules: ScoreRules) -> list[Event]:
    """An event for each change of score that can be trusted."""
    trusted = [_trusted(runs, rules) for runs in _runs(readings)]
    events = []
    for runs in filter(None, trusted):
        # A finished innings may stay in the box beside the one that is going on.
        if len(runs) == 1 and any(len(other) > 1 and _overlap(runs, other) for other in trusted):
            continue
        for run in runs:
            details: dict[str, object] = {"score": dict(run.score)}
            server, votes = run.servers.most_common(1)[0]
            if server and votes > run.servers.total() / 2:
                details["server"] = server
            events.append(Event("score", run.start_s, run.start_s, details))
    return sorted(events, key=lambda event: event.start_s)


def name_events(readings: Sequence[Reading]) -> list[Event]:
    """An event for each stretch in which a name is in the box, whenever that is up."""
    boxed = [reading for reading in readings if reading.scores]
    events = []
    for name in sorted({name for one in boxed for name in one.names} - _watermarks(readings)):
        for is_shown, stretch in groupby(boxed, key=lambda reading: name in reading.names):
            times_s = [reading.time_s for reading in stretch]
            if is_shown and len(times_s) > 1:
                events.append(Event("on_screen", times_s[0], times_s[-1], {"text": name}))
    return sorted(events, key=lambda event: event.start_s)


def _watermarks(readings: Sequence[Reading]) -> set[str]:
    """The names that are seen without the box about as often as with it."""
    boxless = sum(not reading.scores for reading in readings)
    seen = Counter((name, bool(scores)) for _, scores, names in readings for name in names)
    return {
        name
        for (name, is_boxed), count in seen.items()
        if not is_boxed and count > 1
        if count / boxless > 0.5 * seen[name, True] / max(1, len(readings) - boxless)
    }


def _runs(readings: Sequence[Reading]) -> Iterator[list[Run]]:
    """The runs of each set of sides."""
    by_sides: dict[tuple[str, ...], list[Run]] = defaultdict(list)
    for before, (time_s, scores, _) in pairwise([*readings[:1], *readings]):
        for score, server in scores:
            runs = by_sides[tuple(score)]
            if not runs or runs[-1].score != score:
                runs.append(Run(score, time_s - min(time_s - before.time_s, BETWEEN_LOOKS_S) / 2))
            runs[-1].times_s.append(time_s)
            runs[-1].servers[server] += 1
    yield from by_sides.values()


def _overlap(runs: Sequence[Run], others: Sequence[Run]) -> bool:
    return bool(others) and (
        runs[0].start_s < others[-1].times_s[-1] and others[0].start_s < runs[-1].times_s[-1]
    )


def _trusted(runs: Sequence[Run], rules: ScoreRules) -> list[Run]:
    """Choose the runs that stand longest in all, less a price for each step against the rules."""
    best: list[
        tuple[float, int]
    ] = []  # the worth of the best choice that ends here; its last but one
    first_seen: dict[str, int] = {}
    for index, run in enumerate(runs):
        first = first_seen.setdefault(str(run.score), index)
        choices = [(0.0, -1)]
        for earlier in range(max(0, index - LOOK_BACK), index):
            before, price_s = runs[earlier].score, 0.0
            if not rules.can_follow(before, run.score):
                is_taken_back = first < earlier and rules.can_follow(run.score, before)
                price_s = TAKE_BACK_S if is_taken_back else RESTART_S
            choices.append((best[earlier][0] - price_s, earlier))
        worth_s, earlier = max(choices)
        best.append((worth_s + 1 + run.times_s[-1] - run.times_s[0], earlier))
    chosen, index = [], max(range(len(runs)), key=best.__getitem__)
    while index >= 0:
        chosen.append(runs[index])
        index = best[index][1]
    merged = _merged(chosen[::-1])
    neighbours = zip([None, *merged], merged, [*merged[1:], None], strict=False)
    return _merged([three[1] for three in neighbours if _is_borne_out(*three, rules)])


def _is_borne_out(before: Run | None, run: Run, after: Run | None, rules: ScoreRules) -> bool:
    """Whether a score was read twice, or else fits between its neighbours."""
    if len(run.times_s) > 1:
        return True
    if before and after:
        is_passing = after.times_s[0] - before.times_s[-1] < PASSING_S
        if is_passing and rules.outcome(before.score, after.score):
            return False
        steps = pairwise((before.score, run.score, after.score))
        return all(rules.can_follow(*step) for step in steps)
    scores = (one.score for one in (before, run, after) if one)
    return any(rules.outcome(*step) for step in pairwise(scores))


def _merged(runs: Sequence[Run]) -> list[Run]:
    merged: list[Run] = []
    for run in runs:
        if merged and merged[-1].score == run.score:
            merged[-1].times_s += run.times_s
            merged[-1].servers += run.servers
        else:
            merged.append(run)
    return merged
