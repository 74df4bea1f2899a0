import io

from rich.console import Console
from rich.progress import Progress, TextColumn

from gpu_pipeline.cli import progress
from gpu_pipeline.core.games import Game, GameRecord

GAMES = [Game(name=name, source="", size_bytes=100) for name in ("[b]a\x1b[2J", "b")]


def test_the_log_gives_speed_and_time_left_once_a_minute(monkeypatch, capsys):
    now_s = 0.0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now_s)
    log = progress.Log()
    log.planned(GAMES, 0)
    log.finished(GameRecord(game="b", source="", fingerprint="", status="done", duration_s=1200))
    for now_s in (30.0, 60.0, 90.0):  # noqa: B007
        log.working({GAMES[0].name: (600, 1200)})
    *_, finished, heartbeat = capsys.readouterr().err.splitlines()
    assert "[1/2] done b" in finished
    assert heartbeat.endswith("75% done, 1 in hand, 30.0x real time, 0:00:20 left")


def test_bars_follow_the_games_in_hand_and_show_names_as_text():
    screen = io.StringIO()
    with Progress(
        TextColumn("{task.description}", markup=False), console=Console(file=screen)
    ) as ui:
        bars = progress.Bars(ui)
        bars.planned(GAMES, 0)
        bars.working({GAMES[0].name: (1, 4), "b": (3, 4)})
        assert [task.completed for task in ui.tasks] == [0.5, 0.25, 0.75]
        bars.finished(GameRecord(game="b", source="", fingerprint="", status="done"))
        assert [task.description for task in ui.tasks] == ["1 of 2 games", r"[b]a\x1b[2J"]
    assert "\x1b" not in screen.getvalue()
