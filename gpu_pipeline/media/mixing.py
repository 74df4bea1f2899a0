"""Channels to mono, without cancelling any."""

import av
import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]


def float_channels(frame: av.AudioFrame) -> Samples:
    """Any sample format as [channels, N], with full scale at 1."""
    if frame.format.is_planar and frame.layout.nb_channels >= 8:
        # PyAV miscounts the planes of such frames, so they are interleaved first.
        (frame,) = av.AudioResampler(format="flt").resample(frame)
    stored = frame.to_ndarray()
    if not frame.format.is_planar:
        stored = stored.reshape(-1, frame.layout.nb_channels).T
    if stored.dtype.kind == "f":
        # Damaged packets can decode to anything.
        return np.nan_to_num(stored.astype(np.float32).clip(-4, 4), copy=False)
    half_range = 2.0 ** (8 * stored.itemsize - 1)
    centre = half_range if stored.dtype.kind == "u" else 0.0
    return (stored.astype(np.float32, order="C") - np.float32(centre)) / np.float32(half_range)


def mix(channels: Samples) -> Samples:
    """[channels, N] to [N] with the channels' summed power. One wired backwards is turned round."""
    if len(channels) == 1:
        return channels[0]
    # Not matrix products: BLAS would wake its threads, which then spin on every spare core.
    products = np.einsum("in,jn->ij", channels, channels)
    powers = np.diag(products)
    lead = int(np.argmax(powers >= 0.1 * powers.max()))
    signs = np.where(products[lead] < 0, -1.0, 1.0)
    mixed_power = signs @ products @ signs
    gain = min(2.0, np.sqrt(powers.sum() / mixed_power)) if mixed_power > 0 else 1.0
    return np.einsum("i,in->n", (gain * signs).astype(np.float32), channels)
