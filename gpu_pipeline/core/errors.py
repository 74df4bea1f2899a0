"""Errors whose message is written for the user."""


class HighlightsError(Exception):
    """Base of every error that the package raises on purpose."""


class UsageError(HighlightsError):
    """The call cannot be carried out as written."""


class MediaError(HighlightsError):
    """A source cannot be read."""


class HardwareDecodeError(MediaError):
    """NVDEC failed on a source that the CPU may still be able to decode."""


class ArchiveError(HighlightsError):
    """An archive is missing, busy, damaged or from a newer release."""
