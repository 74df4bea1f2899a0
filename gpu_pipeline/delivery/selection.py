"""Which plays to deliver, and in what order."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.plays import RankedPlay
from gpu_pipeline.delivery.options import Order

FULL_SHARE = 0.9  # of the requested length
HEADROOM_S = 0.05  # players report a file as up to two AAC frames longer than its pictures
MOST_PASSED_OVER = 500  # how far down the ranking the search for a play that fits goes
LENGTH_STEPS = 400

Seconds = Callable[[RankedPlay], float]


class NothingFitsError(UsageError):
    """Every play is longer than the length that was asked for."""


def select(
    plays: Iterable[RankedPlay],
    seconds_of: Seconds,
    *,
    top: int = 20,
    length_s: float | None = None,
    per_game: int | None = None,
) -> list[RankedPlay]:
    """The best `top` plays (0 for all), or the best whole plays that fill `length_s`.

    `plays` comes best first, and is read only as far as is needed.
    """
    if length_s is not None:
        return _fill(plays, seconds_of, length_s, per_game)
    taken: Counter[str] = Counter()

    def has_room(play: RankedPlay) -> bool:
        taken[play.game] += 1
        return per_game is None or taken[play.game] <= per_game

    return list(islice(filter(has_room, plays), top or None))


def in_order(
    plays: Iterable[RankedPlay], order: Order, date_of: Callable[[str], str | None]
) -> list[RankedPlay]:
    """Game order is by date where games have one, then by name, then by time."""
    if order == "game":
        return sorted(plays, key=lambda play: (date_of(play.game) or "", play.game, play.start_s))
    return sorted(plays, key=lambda play: play.rank, reverse=order == "countdown")


def _fill(
    plays: Iterable[RankedPlay], seconds_of: Seconds, length_s: float, per_game: int | None
) -> list[RankedPlay]:
    most_s, least_s = length_s - HEADROOM_S, FULL_SHARE * length_s
    seen: list[RankedPlay] = []
    chosen: list[RankedPlay] = []
    taken: Counter[str] = Counter()
    total_s = 0.0
    for play in plays:
        if taken[play.game] == per_game:
            continue
        seen.append(play)
        play_s = seconds_of(play)
        if total_s + play_s <= most_s:
            chosen.append(play)
            taken[play.game] += 1
            total_s += play_s
        elif total_s >= least_s or len(seen) - len(chosen) >= MOST_PASSED_OVER:
            break
    if seen and not chosen:
        shortest_s = min(map(seconds_of, seen))
        raise NothingFitsError(
            f"No whole play fits in {length_s:g} s: the shortest of the best lasts "
            f"{shortest_s:.1f} s. Ask for a greater --length."
        )
    if total_s >= least_s or len(seen) == len(chosen):
        return chosen
    return _best_combination(seen, seconds_of, least_s, most_s, per_game) or chosen


def _best_combination(
    plays: Sequence[RankedPlay],
    seconds_of: Seconds,
    least_s: float,
    most_s: float,
    per_game: int | None,
) -> list[RankedPlay]:
    """When taking plays in order leaves a hole: the full set that keeps the best of them.

    Subset sum, which keeps the best-ranked set for each step of length.
    """
    step_s = most_s / LENGTH_STEPS
    beyond = (len(plays),)  # so that a set beats the same set without its last play
    sets: dict[int, tuple[tuple[int, ...], float]] = {-1: (beyond, 0.0)}
    for index, play in enumerate(plays):
        play_s = seconds_of(play)
        for members, total_s in list(sets.values()):
            if total_s + play_s > most_s:
                continue
            if per_game and sum(plays[n].game == play.game for n in members[:-1]) >= per_game:
                continue
            grown = ((*members[:-1], index, *beyond), total_s + play_s)
            step = int(grown[1] / step_s)
            sets[step] = min(grown, sets.get(step, grown))
    full = [members for members, total_s in sets.values() if total_s >= least_s]
    return [plays[index] for index in min(full, default=beyond)[:-1]]
