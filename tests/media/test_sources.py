import os

import numpy as np
import pytest

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.media import sources
from gpu_pipeline.media.sources import fingerprint, open_source


def test_a_fingerprint_follows_content_and_reads_little(tmp_path):
    content = np.random.default_rng(0).bytes(3_000_000)
    versions = [content, content, b"x" + content[1:], content[:-1] + b"x", content + b"x"]
    for index, version in enumerate(versions):
        (tmp_path / str(index)).write_bytes(version)
    prints = [fingerprint(str(tmp_path / str(index))) for index in range(len(versions))]
    assert prints[0] == prints[1]
    assert len(set(prints)) == 4
    os.truncate(tmp_path / "0", 1 << 40)  # sparse; reading it all would never end
    assert fingerprint(str(tmp_path / "0")) != prints[0]


@pytest.mark.parametrize("size", [1, sources.BLOCK_BYTES + 1, 16 * sources.BLOCK_BYTES])
def test_every_byte_of_a_small_file_counts(tmp_path, size):
    path = tmp_path / "game"
    prints = set()
    positions = set(np.linspace(0, size - 1, 20, dtype=int))
    for position in positions:
        path.write_bytes(bytes(position) + b"x" + bytes(size - position - 1))
        prints.add(fingerprint(str(path)))
    assert len(prints) == len(positions)


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in (("pipe", "not a regular"), (".", "not a regular"), ("no", "No such")):
        with pytest.raises(MediaError, match=message):
            open_source(str(tmp_path / name))
