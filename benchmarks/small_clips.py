"""Small copies of the labelled clips, which are quick to read again and again. Needs `ffmpeg`."""

from pathlib import Path

from benchmarks.broadcasts import ffmpeg
from benchmarks.data import cache_folder, data_folder

SIZE = (640, 360)
RATE = 30


def clips_in(folder: str) -> list[Path]:
    return sorted((data_folder() / "footage" / folder).glob("*.mp4"))


def small_copy(clip: Path) -> Path:
    target = cache_folder() / "small-clips" / clip.name
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        unfinished = target.with_stem(f"{target.stem}-unfinished")
        conform = f"fps={RATE},scale={SIZE[0]}:{SIZE[1]}:flags=area,setsar=1"
        encoder = "-c:v libx264 -preset ultrafast -crf 20 -pix_fmt yuv420p -threads 1 -c:a copy"
        ffmpeg("-threads", 1, "-i", clip, "-vf", conform, *encoder.split(), unfinished)
        unfinished.rename(target)
    return target
