"""Reading local files and s3:// objects alike. Nothing here ever writes to a source."""

import hashlib
import io
import os
import stat
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from gpu_pipeline.core.errors import MediaError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

S3 = "s3://"
S3_READ_BYTES = 8 << 20  # a decoder asks for 32 kB at a time, and each request costs a round trip
BLOCK_BYTES = 64 << 10
THOROUGH_BLOCKS = 512  # for telling apart two sources that the usual fingerprint does not


@dataclass(frozen=True)
class SourceState:
    size_bytes: int
    stamp: str  # differs once the source has been written to


def is_remote(source: str) -> bool:
    return source.startswith(S3)


def open_source(source: str) -> BinaryIO:
    """A seekable stream. An object on S3 is read in ranges, without a local copy."""
    buffer_bytes = S3_READ_BYTES if is_remote(source) else io.DEFAULT_BUFFER_SIZE
    return cast(BinaryIO, io.BufferedReader(_open_unbuffered(source), buffer_bytes))


def source_state(source: str) -> SourceState:
    try:
        if is_remote(source):
            filesystem, key = _s3(source)
            info = filesystem.get_file_info(key)
            if not info.is_file:
                raise FileNotFoundError("no such object")
            return SourceState(info.size, f"{info.size}-{info.mtime_ns}")
        status = Path(source).stat()
    except OSError as error:
        raise _unreadable(source, error) from error
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
        raise MediaError(f"{source} is not a regular file")
    return SourceState(
        status.st_size, f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    )


def exists(source: str) -> bool:
    try:
        source_state(source)
    except MediaError:
        return False
    return True


def list_objects(prefix: str) -> list[str]:
    """Every object below an s3:// folder, or the one object of that name."""
    from pyarrow.fs import FileSelector

    try:
        filesystem, key = _s3(prefix)
        named = filesystem.get_file_info(key)
        selector = FileSelector(key, recursive=True, allow_not_found=True)
        found = [named] if named.is_file else filesystem.get_file_info(selector)
    except OSError as error:
        raise _unreadable(prefix, error) from error
    return sorted(S3 + info.path for info in found if info.is_file)


def read_start(source: str, count: int) -> bytes:
    with _open_unbuffered(source) as stream:
        return stream.read(count) or b""


def fingerprint(source: str, *, blocks: int = 16) -> str:
    """A hash of the size and of evenly spread blocks, the first and last among them."""
    try:
        with _open_unbuffered(source) as stream:
            size = stream.seek(0, io.SEEK_END)
            digest = hashlib.sha256(str(size).encode())
            count = min(blocks, -(-size // BLOCK_BYTES))
            for index in range(count):
                stream.seek(max(0, size - BLOCK_BYTES) * index // max(1, count - 1))
                digest.update(stream.read(BLOCK_BYTES) or b"")
    except OSError as error:
        raise _unreadable(source, error) from error
    return digest.hexdigest()[:32]


def has_fingerprint(source: str, expected: str) -> bool:
    return expected == fingerprint(source) or expected == fingerprint(
        source, blocks=THOROUGH_BLOCKS
    )


def _open_unbuffered(source: str) -> io.RawIOBase:
    try:
        if is_remote(source):
            filesystem, key = _s3(source)
            return cast(io.RawIOBase, filesystem.open_input_file(key))
        source_state(source)
        return io.FileIO(source)
    except OSError as error:
        raise _unreadable(source, error) from error


def _s3(source: str) -> tuple["FileSystem", str]:
    key = source.removeprefix(S3).rstrip("/")
    if not key:
        raise MediaError(f"{source} names no bucket")
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return _filesystem(key.partition("/")[0], endpoint, region), key


@cache
def _filesystem(bucket: str, endpoint: str | None, region: str | None) -> "FileSystem":
    """Credentials come from the usual AWS variables, files and roles."""
    from pyarrow.fs import S3FileSystem, resolve_s3_region

    return S3FileSystem(
        endpoint_override=endpoint,
        region=region or ("us-east-1" if endpoint else resolve_s3_region(bucket)),
        connect_timeout=10,
        request_timeout=30,
    )


def _unreadable(source: str, error: OSError) -> MediaError:
    return MediaError(f"cannot read {source}: {error.strerror or error}")
