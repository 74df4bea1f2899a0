"""From the download dialog's fields to a call of `reel` or `export`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from gpu_pipeline.core.errors import UsageError
from gpu_pipeline.core.progress import Progress
from gpu_pipeline.delivery.deliver import export, reel
from gpu_pipeline.delivery.resolver import Delivery
from gpu_pipeline.delivery.timelines.export import WRITERS
from gpu_pipeline.review.session import Choices, ReviewSession

VIDEOS = {
    ".mp4": "Reel (MP4)",
    ".mov": "Reel (MOV)",
    "clip": "One video for each clip",
    "game": "One reel for each game",
}
TIMELINES = {
    ".edl": "CMX 3600 EDL",
    ".xml": "Final Cut Pro 7 XML (Premiere, Resolve)",
    ".fcpxml": "Final Cut Pro X (FCPXML)",
    ".otio": "OpenTimelineIO",
    ".csv": "Cut list (CSV)",
}
FORMATS = VIDEOS | {suffix: TIMELINES.get(suffix, suffix[1:].upper()) for suffix in WRITERS}

Readers = Mapping[str, Callable[[str], Any]]  # by keyword, which is also the field's name
SELECTION: Readers = {"order": str, "per_game": int, "replays": bool, "handles_s": float}
RENDERING: Readers = {
    "loudness": str, "vertical": bool, "height": int, "rate": Fraction, "titles": bool,
    "subtitles": str, "sidecars": bool,
}  # fmt: skip
UPLOADS = ("logo", "font")


@dataclass(frozen=True)
class DownloadRequest:
    archive: Path
    format: str
    label: str
    options: dict[str, Any]
    uploads: Mapping[str, bytes]

    @property
    def is_video(self) -> bool:
        return self.format in VIDEOS

    def make(self, folder: Path, progress: Progress) -> Delivery:
        if not self.is_video:
            return export(self.archive, folder / f"highlights{self.format}", **self.options)
        options: dict[str, Any] = self.options | {name: folder / name for name in self.uploads}
        for name, content in self.uploads.items():
            options[name].write_bytes(content)
        if self.format.startswith("."):
            output = folder / f"highlights{self.format}"
        else:
            output, options["split"] = folder / "highlights", self.format
        return reel(self.archive, output, progress=progress, **options)


def read_download_form(
    session: ReviewSession, choices: Choices, form: Mapping[str, str], uploads: Mapping[str, bytes]
) -> DownloadRequest:
    """Read the fields that the chosen plays and format use, and the cut list as it is now."""
    if (chosen := form.get("format", "")) not in FORMATS:
        raise UsageError(f"The format is one of {', '.join(FORMATS)}.")
    what, options = _plays(session, choices, form)
    if chosen in VIDEOS:
        options |= _read(form, RENDERING)
    else:
        rules = (line.strip().partition("=") for line in form.get("remap", "").splitlines())
        options["remap"] = {old: new for old, _, new in rules if old}
    given = {name: uploads[name] for name in UPLOADS if uploads.get(name)}
    return DownloadRequest(session.path, chosen, f"{what}: {FORMATS[chosen]}", options, given)


def _plays(
    session: ReviewSession, choices: Choices, form: Mapping[str, str]
) -> tuple[str, dict[str, Any]]:
    """Say which plays are wanted: in words, and as keywords."""
    if form.get("take") == "cut":
        if rows := session.cut(choices).delivered():
            return "Your cut list", {"cut": rows}
        raise UsageError("The cut list is empty. Keep a play first.")
    options = _read(form, SELECTION) | {"query": session.query(choices)}
    if form.get("take") == "length":
        minutes = _read(form, {"minutes": float}).get("minutes", 0)
        if not minutes > 0:
            raise UsageError("Say how many minutes to fill.")
        return f"The best {minutes:g} min", options | {"length_s": 60 * minutes}
    if (top := _read(form, {"top": int}).get("top", 0)) < 1:
        raise UsageError("Say how many plays to take.")
    return f"The best {top}", options | {"top": top}


def _read(form: Mapping[str, str], readers: Readers) -> dict[str, Any]:
    values = {}
    for name in filter(form.get, readers):
        try:
            values[name] = readers[name](form[name])
        except (ValueError, ZeroDivisionError):
            raise UsageError(f"{form[name]!r} is not a number that `{name}=` can take.") from None
    return values
