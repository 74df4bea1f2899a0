"""Baseball's score: runs."""

from gpu_pipeline.sports.score_rules import ScoreRules


class BaseballRules(ScoreRules):
    outcomes = ("run", "two runs", "three runs", "four runs")
    may_be_joined = False  # "3-2" is the count
    most_points = 30
    most_characters = 2
    most_at_once = 4
    shares = (0.025, 0.007, 0.002, 0.0003)
    soonest_s = 2.0
    latest_s = 45.0  # a home run counts when the runner is home

    def name_gain(self, points: int) -> str:
        return self.outcomes[points - 1]
