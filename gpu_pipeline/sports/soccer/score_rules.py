"""Soccer's score: goals."""

from gpu_pipeline.sports.score_rules import ScoreRules


class SoccerRules(ScoreRules):
    outcomes = ("goal",)
    most_points = 15
    most_characters = 2
    most_at_once = 1
    shares = (0.03,)
    latest_s = 90.0  # the box may wait for a review
