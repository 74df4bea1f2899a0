"""`demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gpu_pipeline.cli.output import say
from gpu_pipeline.cli.run import print_best


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put everything.")] = Path(
        "highlights-demo"
    ),
) -> None:
    """Make a small synthetic season and take it through the real pipeline to a reel."""
    from gpu_pipeline.cli.progress import say_summary, watching
    from gpu_pipeline.demo import season

    with watching() as watcher:
        made = season.demo(out, watcher=watcher)
    print_best(made.archive)
    say_summary(made.summary)
    say(f"Watch {made.reel}, look at {made.plot}, or browse the plays with:")
    say(f"  highlights review {shlex.quote(str(made.archive))}")
    raise typer.Exit(made.summary.exit_code)


def register(app: typer.Typer) -> None:
    app.command()(demo)
