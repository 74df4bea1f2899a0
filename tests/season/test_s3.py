"""Against moto on loopback, with dummy credentials and metadata look-ups off."""

import os

import boto3
import numpy as np
import pytest
from moto.server import ThreadedMotoServer

from gpu_pipeline.archive.store import Archive
from gpu_pipeline.core.errors import MediaError, UsageError
from gpu_pipeline.media.sources import open_source
from gpu_pipeline.media.writing import write_video
from gpu_pipeline.season.inputs import find_games
from gpu_pipeline.season.run import run


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(name, value)
        client = boto3.client("s3")
        client.create_bucket(Bucket="games")
        yield lambda key, content: client.put_object(Bucket="games", Key=key, Body=content)
    server.stop()


def test_a_prefix_is_searched_like_a_folder(s3):
    for key in ("2024/May/é #1?.MP4", "2024/b.ts", "2024/b.srt", "2024/empty/", "2024-old/c.ts"):
        s3(key, b"" if key.endswith("/") else key.encode())
    for prefix in ("s3://games/2024", "s3://games/2024/"):
        assert [game.name for game in find_games([prefix])] == ["May/é #1?", "b"]
    assert [game.name for game in find_games(["s3://games/2024/b.ts"])] == ["b"]
    with pytest.raises(UsageError, match="found no games"):
        find_games(["s3://games/1999/"])


def test_an_object_is_a_seekable_stream(s3):
    content = np.random.default_rng(0).bytes(9_000_000)
    s3("big", content)
    with open_source("s3://games/big") as stream:
        assert stream.seek(-10, os.SEEK_END) == len(content) - 10
        assert stream.read(100) == content[-10:]
        stream.seek(5)
        assert stream.read(len(content)) == content[5:]
    with pytest.raises(MediaError, match="cannot read s3://games/absent"):
        open_source("s3://games/absent")


def test_a_game_is_analysed_from_s3_and_relinked_to_a_local_copy(s3, tmp_path):
    pictures = np.repeat(np.uint8([40, 200]), 30)[:, None, None, None] + np.zeros((36, 64, 3), "u1")
    local = write_video(tmp_path / "final.mp4", pictures)
    s3("real/final.mp4", local.read_bytes())
    (record,) = run("s3://games/real/", tmp_path / "out").worked_on
    assert (record.game, record.status, record.frames) == ("final", "done", 60)
    assert run(local, tmp_path / "out").worked_on == []
    assert Archive(tmp_path / "out").game("final").source == str(local)
