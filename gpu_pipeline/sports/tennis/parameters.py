"""Tennis's thresholds, which a benchmark gives as `Parameters(sport=TennisParameters(...))`."""

from dataclasses import dataclass

from gpu_pipeline.core.parameters import Parameters


@dataclass(frozen=True, kw_only=True)
class ShotParameters:
    """In-play shots. Shares are of the middle of the picture."""

    flat_share: float = 0.35  # a court half in shade still has this much of one colour
    shortest_shot_s: float = 1.0
    live_remainder_s: float = 4.0  # less of a mostly replayed shot is part of the replay
    bridged_s: float = 3.0  # for which the court may be hidden
    # These choose what is decoded again, so stored tracks do not answer to them.
    court_share: float = 0.75  # a close-up before the court has less
    hinted_line: float = 0.34  # worn clay gives 0.45, and other sports about 0.25


@dataclass(frozen=True, kw_only=True)
class KeywordParameters:
    """Hits, applause and silence. Margins are the SVMs'."""

    min_hit_margin: float = 0.3  # other onsets are far commoner in a broadcast than in fitting
    min_hit_spacing_s: float = 0.4  # a bounce or an echo comes sooner, and even a volley later
    shortest_applause_s: float = 0.5
    longest_lull_s: float = 0.5  # within applause
    shortest_silence_s: float = 0.3
    inaudible_db: float = -65.0


@dataclass(frozen=True, kw_only=True)
class SwingParameters:
    """The near player's swings. Bonuses and fines move the SVM's margin."""

    min_margin: float = -0.2  # an unseen player's swing scores lower than those that were fitted
    min_spacing_s: float = 1.6  # the ball has to cross the net twice
    serve_reach_s: float = 1.5  # the toss and the landing look like swings too
    hit_bonus: float = 0.2
    hushed_hit_bonus: float = 0.3  # a crowd is silent for a rally, so such a hit is a surer one
    no_ball_fine: float = 0.2  # in unbroken silence or applause


@dataclass(frozen=True, kw_only=True)
class TennisParameters:
    shots: ShotParameters = ShotParameters()
    keywords: KeywordParameters = KeywordParameters()
    swings: SwingParameters = SwingParameters()


DEFAULTS = TennisParameters()


def tennis_parameters(parameters: Parameters) -> TennisParameters:
    return parameters.sport if isinstance(parameters.sport, TennisParameters) else DEFAULTS
