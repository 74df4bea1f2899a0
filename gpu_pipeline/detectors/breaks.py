"""Time that is not the game: bars, slates, black, freezes, adverts and the studio."""

from gpu_pipeline.core.spans import merge, spans_of, subtract
from gpu_pipeline.core.timeline import Event, Span, Tracks
from gpu_pipeline.detectors.adverts import find_adverts
from gpu_pipeline.detectors.break_meters import BreakPictureMeter, BreakSoundMeter
from gpu_pipeline.detectors.meters import PictureMeter, SoundMeter
from gpu_pipeline.detectors.span_search import shot_edges
from gpu_pipeline.detectors.stills import find_stills


def break_meters() -> tuple[list[PictureMeter], list[SoundMeter]]:
    return [BreakPictureMeter()], [BreakSoundMeter()]


def find_breaks(
    tracks: Tracks, events: list[Event], duration_s: float, game_spans: list[Span] | None
) -> list[Event]:
    """Breaks in order, less those already in `events`. `details["cue"]` says what each one is."""
    if len(tracks["look"]) < 2:
        return []
    game = merge(game_spans or [])
    stills = find_stills(tracks, events, shot_edges(events, duration_s), game)
    supplied = spans_of(events, "break")
    known = spans_of([*stills, *events], "break")
    adverts = find_adverts(tracks, events, duration_s, game, known)
    found = [*_outside(stills, supplied), *_outside(adverts, known)]
    return sorted(found, key=lambda event: event.start_s)


def _outside(breaks: list[Event], taken: list[Span]) -> list[Event]:
    return [
        Event("break", *part, event.details)
        for event in breaks
        for part in subtract([(event.start_s, event.end_s)], taken)
    ]
