"""Skimming against decoding every frame, on the real broadcasts, which it is forced upon."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

import gpu_pipeline
from benchmarks.accuracy.broadcasts import archive_figures
from benchmarks.datasets.broadcasts import recordings, source
from benchmarks.harness.figures import Figure, at_most
from gpu_pipeline.delivery.edges import STRAY_S

MOST_LOST = 0.02
BETTER_IF_LOWER = ("called a break", "invented", "advert time", "not analysed", "in the top 20")
FRAME_SLACK_S = 0.005


def figures() -> Iterator[Figure]:
    yield from figures_of(None)


def figures_of(variant: str | None) -> Iterator[Figure]:
    sources = [source(game, variant) for game in recordings()]
    with tempfile.TemporaryDirectory() as reference, tempfile.TemporaryDirectory() as skimmed:
        gpu_pipeline.run(sources, reference, every_frame=True)
        with patch.dict(os.environ, HIGHLIGHTS_SKIM="1"):
            gpu_pipeline.run(sources, skimmed)
        yield from compared(Path(reference), Path(skimmed))


def compared(reference: Path, skimmed: Path) -> Iterator[Figure]:
    """What each figure that has a target loses by skimming, and the edges that are delivered."""
    games = list(recordings())
    before = {figure.name: figure.value for figure in archive_figures(reference, games)}
    for figure in archive_figures(skimmed, games):
        if figure.target or figure.name.startswith("pooled"):
            sign = -1 if any(words in figure.name for words in BETTER_IF_LOWER) else 1
            values = f"{before[figure.name]:.3f} to {figure.value:.3f}"
            lost = sign * (before[figure.name] - figure.value)
            yield Figure(f"{figure.name}, lost", lost, at_most(MOST_LOST), values)
    yield stray_edges(reference, skimmed)


def stray_edges(reference: Path, skimmed: Path) -> Figure:
    """Count the exported edges that have one of the reference's hard cuts just inside them."""
    with tempfile.TemporaryDirectory() as scratch:
        (listing,) = gpu_pipeline.export(skimmed, Path(scratch, "cut.json"), top=0).files
        rows = json.loads(listing.read_text(encoding="utf-8"))
    strays = []
    for game in {row["game"] for row in rows}:
        cuts = (e for e in gpu_pipeline.events(reference, game) if e.kind == "cut")
        cuts_s = np.array([cut.start_s for cut in cuts if not cut.details.get("gradual")])
        for row in (row for row in rows if row["game"] == game):
            for edge_s, inwards in ((row["in_s"], 1), (row["out_s"], -1)):
                depths_s = inwards * (cuts_s - edge_s)
                if ((depths_s > FRAME_SLACK_S) & (depths_s < STRAY_S)).any():
                    strays.append(f"{game} {edge_s:.2f}")
    remark = f"of {2 * len(rows)}: {', '.join(sorted(strays))}"
    return Figure("delivered edges with stray frames", len(strays), at_most(0), remark)
