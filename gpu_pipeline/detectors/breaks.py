"""Time that is not the game: bars, slates, black, freezes, adverts and the studio."""

from gpu_pipeline.core.timeline import Event, Span, Tracks
from gpu_pipeline.detectors.break_meters import BreakPictureMeter, BreakSoundMeter
from gpu_pipeline.detectors.meters import PictureMeter, SoundMeter
from gpu_pipeline.detectors.span_search import shot_edges
from gpu_pipeline.detectors.stills import find_stills


def break_meters() -> tuple[list[PictureMeter], list[SoundMeter]]:
    return [BreakPictureMeter()], [BreakSoundMeter()]


def find_breaks(
    tracks: Tracks, events: list[Event], duration_s: float, game_spans: list[Span] | None
) -> list[Event]:
    if len(tracks["look"]) < 2:
        return []
    return find_stills(tracks, events, shot_edges(events, duration_s), game_spans or [])
