"""Every segment's score under each of the four measures."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from gpu_pipeline.archive.rankers import RankerStore
from gpu_pipeline.core.models import Model
from gpu_pipeline.core.segment_table import SegmentTable
from gpu_pipeline.ranking.excitability import (
    SportFit,
    fit_rows,
    fit_sports,
    normalised_sum,
    sport_of,
)
from gpu_pipeline.ranking.paper_feedback import PaperFeedback, follow_rounds
from gpu_pipeline.ranking.sub_models import season_confidences
from gpu_pipeline.ranking.tails import Rows, Values, merge_by_percentile
from gpu_pipeline.ranking.taste import TasteSpace
from gpu_pipeline.season.opinions import Opinions
from gpu_pipeline.season.query import Measure


class Scorer:
    """Measures the segments of a table against each other, keeping what all users share."""

    def __init__(self, table: SegmentTable, store: RankerStore) -> None:
        self.table = table
        self._store = store

    def within(self, game_rows: Rows) -> "Scorer":
        """A scorer that knows one game's segments alone."""
        scorer = Scorer(self.table, self._store)
        scorer.fits = [fit_rows(self.table, game_rows)] if len(game_rows) else []
        return scorer

    @cached_property
    def fits(self) -> list[SportFit]:
        return fit_sports(self.table)

    @cached_property
    def rankers(self) -> Mapping[str, Model]:
        return self._store.load()

    @cached_property
    def excitability(self) -> Values:
        return self._across_sports(lambda fit: fit.bits.sum(axis=0))

    @cached_property
    def confidences(self) -> Values:
        return season_confidences(self.fits, self.rankers)

    @cached_property
    def taste_space(self) -> TasteSpace:
        return TasteSpace(self.fits, self.confidences)

    def scores(self, measure: Measure, opinions: Opinions) -> Values:
        if measure == "excitability":
            return self.excitability
        if measure == "hanjalic":
            return self._across_sports(lambda fit: np.nan_to_num(self.table.hanjalic[fit.rows]))
        if measure == "sum":
            return self._across_sports(lambda fit: normalised_sum(self.table, fit))
        if opinions.liking and opinions.settings.method == "default":
            return self.taste_space.chances(opinions.liking)
        return self.paper_feedback(opinions).weights @ self.confidences

    def paper_feedback(self, opinions: Opinions) -> PaperFeedback:
        return follow_rounds(
            self.confidences,
            opinions.rounds,
            confidence=opinions.settings.confidence,
            threshold=opinions.settings.threshold,
        )

    def bits(self, row: int) -> dict[str, float]:
        """They sum to the excitability: where sports are merged, they are scaled as it is."""
        fit, column = self._place(row)
        own = fit.bits[:, column].tolist()
        scale = float(self.excitability[row]) / sum(own) if len(self.fits) > 1 and any(own) else 1.0
        return {feature.name: bits * scale for feature, bits in zip(fit.features, own, strict=True)}

    def features(self, row: int) -> dict[str, float | None]:
        names = (feature.name for feature in self._place(row)[0].features)
        return {name: number_or_none(self.table.features[name][row]) for name in names}

    def _place(self, row: int) -> tuple[SportFit, int]:
        sport = sport_of(self.table.games[self.table.game_index[row]])
        fit = next(fit for fit in self.fits if fit.sport == sport)
        return fit, int(fit.rows.searchsorted(row))

    def _across_sports(self, measure: Callable[[SportFit], Values]) -> Values:
        scores = np.zeros(len(self.table))
        for fit in self.fits:
            scores[fit.rows] = measure(fit)
        return merge_by_percentile(scores, [fit.rows for fit in self.fits])


def number_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
