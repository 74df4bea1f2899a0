"""`rank`."""

from pathlib import Path
from typing import Annotated

import typer

from gpu_pipeline.cli.output import FormatOption, print_rows
from gpu_pipeline.cli.query_options import TopOption, with_query
from gpu_pipeline.season.query import Query

ArchiveArgument = Annotated[Path, typer.Argument(help="The folder that `run` wrote.")]


def register(app: typer.Typer) -> None:
    app.command()(rank)


@with_query
def rank(
    archive: ArchiveArgument, query: Query, top: TopOption = 20, form: FormatOption = "table"
) -> None:
    """List plays, best first."""
    from gpu_pipeline.season.reduce import Season

    plays = list(Season.open(archive).ranking(query).best(top))
    print_rows([vars(play) for play in plays], form, ["rank", "id", "game", "start_s", "score"])
