"""How each part of `analysis.parts` is made.

A part of the general pass returns its video and audio extractors. A closer look also takes a
sampler, and like a part of the detectors it returns its content.
"""

from dataclasses import dataclass
from zlib import crc32

from gpu_pipeline.analysis.detect import detect_game, picture_events
from gpu_pipeline.analysis.extract import locate_cuts
from gpu_pipeline.core.events import Event
from gpu_pipeline.core.games import Game, PartResult, Settings
from gpu_pipeline.core.parameters import Parameters
from gpu_pipeline.core.spans import Span
from gpu_pipeline.core.tracks import Tracks
from gpu_pipeline.decoding.sampler import FrameSampler
from gpu_pipeline.decoding.skimming import is_skimmed
from gpu_pipeline.detectors.cuts.hard import find_cuts
from gpu_pipeline.extractors.audio import GeneralAudioExtractor
from gpu_pipeline.extractors.base import AudioExtractor, VideoExtractor
from gpu_pipeline.extractors.breaks import BreakAudioExtractor, BreakVideoExtractor
from gpu_pipeline.extractors.video import GeneralVideoExtractor
from gpu_pipeline.media.damage import WHOLE_GAME
from gpu_pipeline.media.text.collector import embedded_words
from gpu_pipeline.sports.base import GameData, Sport

Extractors = tuple[list[VideoExtractor], list[AudioExtractor]]

_last_seen: dict[tuple[object, ...], list[Event]] = {}


@dataclass(frozen=True)
class Given:
    """What a part is made from. The tracks and events are those of the parts that it reads."""

    game: Game
    settings: Settings
    sport: Sport
    duration_s: float  # not yet known in the general pass
    tracks: Tracks
    events: list[Event]
    span: Span = WHOLE_GAME  # all that a divisible closer look answers for


class _Discard:
    def add(self, item: object) -> None:
        pass

    def finish(self) -> Tracks:
        return {}


def reading(given: Given) -> Extractors:
    """Have both picture and sound decoded, so that the reader finds all gaps and keyframes."""
    return [_Discard()], [_Discard()]


def picture(given: Given) -> Extractors:
    return [BreakVideoExtractor(), GeneralVideoExtractor()], []


def sound(given: Given) -> Extractors:
    return [], [BreakAudioExtractor(), GeneralAudioExtractor(given.settings.models)]


def sport_picture(given: Given) -> Extractors:
    return given.sport.video_extractors(), []


def sport_sound(given: Given) -> Extractors:
    return [], given.sport.audio_extractors()


def text(given: Given) -> Extractors:
    """Have nothing decoded: the reader takes captions and subtitles from the packets."""
    return [], []


def words(given: Given) -> PartResult:
    return PartResult(events=embedded_words(given.tracks, given.duration_s))


def exact_cuts(given: Given, sampler: FrameSampler) -> PartResult:
    """A skimmed game has none: its clips get their exact edges when they are delivered."""
    skimmed = is_skimmed(sampler.info, sampler.options)
    cuts = [] if skimmed else find_cuts(given.tracks, span=given.span)
    return PartResult({"exact_cuts": locate_cuts(cuts, sampler)})


def sport_survey(given: Given, sampler: FrameSampler) -> PartResult:
    if sampler.info.video_index is None:
        return PartResult()
    return PartResult(given.sport.survey(_seen(given), sampler))


def sport_closer_look(given: Given, sampler: FrameSampler) -> PartResult:
    if sampler.info.video_index is None:
        return PartResult()
    return PartResult(given.sport.look_closer(_seen(given), sampler))


def _seen(given: Given) -> GameData:
    """What a sport's closer look starts from. A worker finds it once for all of a game's pieces."""
    tracks = given.tracks
    checksums = (
        crc32(tracks[name].values.tobytes()) for name in ("signature", "exact_cuts", "gaps")
    )
    key = (given.game.source, given.duration_s, *checksums)
    if key not in _last_seen:
        _last_seen.clear()
        _last_seen[key] = picture_events(tracks, find_cuts(tracks), given.duration_s).events
    return GameData(given.duration_s, tracks, list(_last_seen[key]), span=given.span)


def plays(given: Given) -> PartResult:
    parameters = Parameters(methods=given.settings.methods)
    events, segments = detect_game(
        given.tracks, given.duration_s, given.sport, given.game.breaks, parameters, given.events
    )
    return PartResult(events=events, segments=segments)
