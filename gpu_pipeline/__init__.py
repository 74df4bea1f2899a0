"""Turn whole seasons of sports broadcasts into ranked highlights.

Names are imported on first use, so that ranking does not wait for torch or Ray.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gpu_pipeline.core.errors import ArchiveError, HighlightsError, MediaError, UsageError
    from gpu_pipeline.core.games import GameRecord
    from gpu_pipeline.core.plays import RankedPlay
    from gpu_pipeline.core.timeline import Event
    from gpu_pipeline.season.deliver import export, reel
    from gpu_pipeline.season.evaluation import evaluate
    from gpu_pipeline.season.feedback import feedback
    from gpu_pipeline.season.inspection import inspect
    from gpu_pipeline.season.listings import events, status
    from gpu_pipeline.season.plotting import plot
    from gpu_pipeline.season.query import Query
    from gpu_pipeline.season.reduce import rank
    from gpu_pipeline.season.run import forget, run
    from gpu_pipeline.season.summary import RunSummary
    from gpu_pipeline.season.tennis_training import train_sounds, train_swings
    from gpu_pipeline.season.training import train
    from gpu_pipeline.season.watcher import Watcher

__all__ = [
    "ArchiveError", "Event", "GameRecord", "HighlightsError", "MediaError", "Query", "RankedPlay",
    "RunSummary", "UsageError", "Watcher", "evaluate", "events", "export", "feedback", "forget",
    "inspect", "plot", "rank", "reel", "run", "status", "train", "train_sounds", "train_swings",
]  # fmt: skip

_NAMES_BY_MODULE = {
    "core.errors": ("ArchiveError", "HighlightsError", "MediaError", "UsageError"),
    "core.games": ("GameRecord",),
    "core.plays": ("RankedPlay",),
    "core.timeline": ("Event",),
    "season.deliver": ("export", "reel"),
    "season.evaluation": ("evaluate",),
    "season.feedback": ("feedback",),
    "season.inspection": ("inspect",),
    "season.listings": ("events", "status"),
    "season.plotting": ("plot",),
    "season.query": ("Query",),
    "season.reduce": ("rank",),
    "season.run": ("forget", "run"),
    "season.summary": ("RunSummary",),
    "season.tennis_training": ("train_sounds", "train_swings"),
    "season.training": ("train",),
    "season.watcher": ("Watcher",),
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
