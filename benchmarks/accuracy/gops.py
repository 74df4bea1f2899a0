"""As `skimming`, on copies of the broadcasts in the GOP structures that archives hold."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.accuracy.skimming import figures_of
from benchmarks.datasets.broadcasts import STRUCTURES
from benchmarks.harness.figures import Figure


def figures() -> Iterator[Figure]:
    for name in STRUCTURES:
        yield from (replace(one, name=f"{name}: {one.name}") for one in figures_of(name))
