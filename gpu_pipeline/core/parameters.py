"""The detectors' thresholds, as frozen values that a sport or a benchmark can vary.

Only events and segments depend on them, so trying others decodes nothing.
"""

from dataclasses import dataclass
from math import inf

from gpu_pipeline.core.games import MethodsChoice


@dataclass(frozen=True, kw_only=True)
class CutParameters:
    """Hard cuts. Changes are in grey levels."""

    min_change: float = 2.0  # that block matching leaves unexplained
    unexplained_share: float = 0.35  # of the whole change, at the least
    min_recolouring: float = 4.0  # of the palette, for it to decide in fast motion
    min_surprise: float = 3.0  # a change over those around it
    around_s: float = 0.28  # on each side
    change_noise: float = 0.3  # added to the changes around
    growth_exponent: float = 0.6  # change grows more slowly than the interval,
    min_interval_ratio: float = 0.7  # and not at all where frames repeat
    max_lopsidedness: float = 9.0  # the busier side's change over the calmer's,
    lopsided_exponent: float = 0.35  # which raises the surprise by this power
    clear_change: float = 8.0  # a fainter jump is a cut only if no other lies
    faint_apart_s: float = 1.5  # this near
    beside_share: float = 0.4  # of a jump's recolouring; more beside it suggests a wipe
    min_flash: float = 6.0
    longest_flash_s: float = 0.12
    flash_return_share: float = 0.4  # of a flash's change, below which the shot is back
    flash_cell_share: float = 0.9  # of the picture, that a flash at a shot's edge lights
    # Between pictures this far apart, motion changes as much as a cut, so the colours decide.
    far_apart_s: float = 0.4
    far_change: float = 18.0
    far_recolouring: float = 10.0


@dataclass(frozen=True, kw_only=True)
class GradualCutParameters:
    """Dissolves, fades and wipes. Distances are grey levels of the signature, speeds per second."""

    calm_s: float = 2.0  # on each side, to learn the usual speed
    min_speed: float = 12.0
    times_usual: float = 3.0  # the least speed, over the usual one
    longest_hold_s: float = 0.6  # that a wipe's logo stands still
    shortest_wipe_s: float = 0.25
    longest_s: float = 2.5
    large_step_share: float = 0.35  # of a transition's largest step
    min_dissolve: float = 7.0  # from the first picture to the last,
    straight_share: float = 0.85  # and that as a share of the distance travelled
    min_detour: float = 15.0  # of a wipe, from both shots
    faster_than_cameras: float = 140.0  # a sliding logo
    # The least shares of the change that motion leaves unexplained.
    dissolve_unexplained: float = 0.55
    faint_dissolve_unexplained: float = 0.8
    wipe_unexplained: float = 0.6


@dataclass(frozen=True, kw_only=True)
class SlowMotionParameters:
    """Slow motion. Speeds are shares of live play's; evidence is seconds of clear rhythm."""

    min_energy: float = 0.2  # grey levels squared; below it a window is still, and says nothing
    clear_energy: float = 8.0  # well above what an encoder adds or removes
    repeated_share: float = 0.25  # of the window's energy, that a repeated picture stays below
    fresh_share: float = 0.28  # of the window's novelty, that a new picture reaches
    slow_speed: float = 0.69  # between film in video (0.8) and half speed (0.5)
    speed_margin: float = 0.15  # from that speed to a full vote
    pulldown_pace: tuple[float, float] = (0.37, 0.46)  # new pictures a frame, for film at 60 Hz
    still_vote: float = -0.1
    unseen_vote: float = -0.5  # in a shot with no burst: its packets showed no repeated frames
    edge_at_cut_s: float = 0.5  # the evidence that an edge costs
    edge_in_shot_s: float = 1.5
    min_seen_s: float = 0.7  # from the first slow window to the last, so one burst is not enough
    half_speed: float = 0.45  # encoders and inserts have the rhythm of this speed or more too,
    shortest_half_speed_s: float = 3.5  # so it must last this long
    longest_s: float = 60.0  # anything longer is a feed with another cadence
    # The paper's method.
    crossing_frames: int = 7  # in a window
    min_crossings: int = 2
    crossing_share: float = 0.5  # of the window's mean PWMSD, that they reach on either side


@dataclass(frozen=True, kw_only=True)
class WipeParameters:
    """The logo wipe. Distances are grey levels of the signature."""

    reach_s: float = 0.9  # from a wipe's middle to the shots on either side
    min_novelty: float = 10.0  # its distance from any mixture of those shots
    covering_share: float = 0.6  # of its greatest novelty, in the pictures that are compared
    clean_share: float = 0.45  # and in those where it is over
    tolerance: float = 0.35  # between two showings, as a share of their distance from the shots
    same_picture: float = 9.0
    min_tint: float = 4.0  # from the nearest of the game's own, for a tint to tell a wipe,
    foreign_share: float = 0.5  # and that as a share of its distance from grey
    bold_detour: float = 50.0  # from the shots; two such showings need not match any closer
    only_replay_s: tuple[float, float] = (2.0, 45.0)  # between the showings, if there are just two


@dataclass(frozen=True, kw_only=True)
class OverlayParameters:
    """The score box and logos. Edges and changes are in grey levels."""

    lags_s: tuple[float, ...] = (3.0, 6.0, 11.0)  # between two pictures that are compared
    min_change: float = 8.0  # of the median cell, for them to be different views,
    max_kept_share: float = 0.5  # of whose edges no more than this stay put
    min_edge: float = 8.0
    min_lasting_share: float = 0.035  # of those pairs, in which an overlay's edge stays put
    min_edges: int = 4  # in each direction
    min_match: float = 0.65  # of an example's edges, for the overlay to be shown
    longest_caption_s: float = 20.0
    same_luma: float = 6.0
    min_box_width: float = 0.1  # of the picture
    widest_logo: float = 0.25
    min_opacity: float = 0.45  # the share of a score box's edges that keep their brightness too


@dataclass(frozen=True, kw_only=True)
class StillParameters:
    """Bars, slates, black and freezes. Changes are shares of the range of luma."""

    still_change: float = 0.0016  # a third of a grey level
    # A locked-off camera on a quiet court changes little more, so a frozen picture must do better:
    identical_change: float = 0.0002  # in a quarter of its samples
    still_cell_range: int = 1  # and no cell of its thumbnail may drift by more grey levels
    mostly_still: float = 0.8  # of a game; above it, stillness is no evidence
    shortest_blank_s: float = 1.0  # bars or black
    shortest_slate_s: float = 1.5
    shortest_freeze_s: float = 3.0
    shortest_caption_s: float = 7.0  # a table of scores is shown for some seconds within a game


@dataclass(frozen=True, kw_only=True)
class PhaseParameters:
    """Live, replay or break. Costs are log-likelihoods; the priors are in `detectors.phases`."""

    # How many of the game's own observations, transitions and runs the priors are worth.
    prior_observations: float = 12.0
    prior_transitions: float = 8.0
    prior_runs: float = 6.0
    max_rounds: int = 4  # of labelling and learning
    # Of replays, adverts and the studio. Each factor of e beyond them costs `length_cost`.
    usual_lengths_s: tuple[tuple[float, float], ...] = ((4.5, 28.0), (12.0, inf), (10.0, inf))
    length_cost: float = 4.0
    replay_cost_per_s: float = 0.07
    seam_discount: float = 1.5  # off a break's edge, at black or a jump in the sound
    shot_lengths_s: tuple[float, ...] = (1.5, 3.0, 7.0)  # between the levels of cutting
    camera_speeds: tuple[float, float] = (0.028, 0.11)  # in widths a second: still, moving, fast
    locked_off_speed: float = 0.006
    min_graphic_edges: int = 110  # that stay exactly put, of about 2000
    min_talk_share: float = 0.7  # of a shot, for it to be all talk
    ticker_talk_share: float = 0.5  # of an overlay's time; over so much talk it holds no score
    shortest_break_s: float = 4.0
    # What a sure break needs.
    min_live_s: float = 15.0  # in the file, to compare with
    max_game_share: float = 0.2  # of it, with the score box or the main view
    min_difference: float = 0.3  # from live play, in the share with other colours or no logo
    longest_celebration_s: float = 75.0  # or else a greater length than this
    shortest_talk_show_s: float = 90.0  # or else so much studio time in the file


@dataclass(frozen=True, kw_only=True)
class SpeechParameters:
    """Speech lasts while its log-odds stay above the first, if they ever pass the second."""

    likely_log_odds: float = 0.3
    sure_log_odds: float = 1.0
    shortest_pause_s: float = 0.1
    shortest_speech_s: float = 0.1


@dataclass(frozen=True, kw_only=True)
class ExcitementParameters:
    """Excited speech. What defines a turn is fitted into the model, and is not here."""

    min_log_odds: float = 0.0  # of the high mixture over the calm one
    temperature: float = 2.0  # the mixtures learned from actors, and are too sure of commentary


@dataclass(frozen=True, kw_only=True)
class LoudnessParameters:
    """Loud moments."""

    loud_above_db: float = 4.0  # over the game's median level
    window_s: float = 1.0  # of each level


@dataclass(frozen=True, kw_only=True)
class ClipParameters:
    """The bounds of a play's clip."""

    lead_in_s: float = 2.0  # before the action
    shortest_reaction_s: float = 3.0  # after it
    longest_reaction_s: float = 8.0
    cut_reach_s: float = 3.0  # how far an edge moves to land on a cut
    pause_reach_s: float = 1.5  # and how far to land between words
    word_margin_s: float = 0.1
    stray_s: float = 0.6  # less of a shot than this looks like a mistake


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """All that `analysis.detect` can be told."""

    methods: MethodsChoice = "default"
    cuts: CutParameters = CutParameters()
    gradual_cuts: GradualCutParameters = GradualCutParameters()
    slow_motion: SlowMotionParameters = SlowMotionParameters()
    wipes: WipeParameters = WipeParameters()
    overlays: OverlayParameters = OverlayParameters()
    phases: PhaseParameters = PhaseParameters()
    stills: StillParameters | None = None  # None for those that the sport declares
    speech: SpeechParameters = SpeechParameters()
    excitement: ExcitementParameters = ExcitementParameters()
    loudness: LoudnessParameters = LoudnessParameters()
    clips: ClipParameters = ClipParameters()
    sport: object = None  # a sport's own, such as TennisParameters; None for its defaults


DEFAULTS = Parameters()
DEFAULT_STILLS = StillParameters()
