"""Decoded frames to batches of small pictures, on the device where the kernels run.

One table of sample positions shrinks, crops, rotates and deinterlaces a frame in a single gather,
which reads only the pixels that are kept. The same table serves frames in host and GPU memory.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from torch import Tensor

from gpu_pipeline.core.errors import HardwareDecodeError
from gpu_pipeline.decoding.batches import FrameBatch, Size
from gpu_pipeline.decoding.nvdec import AreaScaler, as_one_row, plane_tensor
from gpu_pipeline.media.probe import STANDARD_DEFINITION_HEIGHTS, WHOLE_PICTURE, Window

LumaCoefficients = tuple[float, float]  # of red and of blue in luma

BT601: LumaCoefficients = (0.299, 0.114)
BT709: LumaCoefficients = (0.2126, 0.0722)
BT2020: LumaCoefficients = (0.2627, 0.0593)
COEFFICIENTS_BY_TAG = {1: BT709, 4: BT601, 5: BT601, 6: BT601, 7: BT709, 9: BT2020, 10: BT2020}


PLANAR_BITS = {
    f"yuv{variant}{sampling}p{suffix}": bits
    for variant in ("", "j", "a")
    for sampling in ("410", "411", "420", "422", "440", "444")
    for suffix, bits in (("", 8), ("10le", 10), ("12le", 12))
}
SEMI_PLANAR_BITS = {"nv12": 8, "p010le": 16, "p012le": 16, "p016le": 16}


class Colours(NamedTuple):
    weights: LumaCoefficients = BT709
    full_range: bool = False


def colours_of(frame: av.VideoFrame, source_height: int) -> Colours:
    untagged = BT601 if source_height in STANDARD_DEFINITION_HEIGHTS else BT709
    full_range = frame.color_range == 2 or frame.format.name.startswith("yuvj")
    return Colours(COEFFICIENTS_BY_TAG.get(frame.colorspace, untagged), full_range)


def from_rgb(colours: Colours) -> NDArray[np.float64]:
    """The matrix from R, G and B between 0 and 1 to Y, Cb and Cr without their offsets."""
    red, blue = colours.weights
    luma = np.array([red, 1 - red - blue, blue])
    rows = [luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)]
    return np.stack(rows) * (255 if colours.full_range else [[219], [224], [224]])


def standardise(luma: Tensor, chroma: Tensor, colours: Colours) -> tuple[Tensor, Tensor]:
    """uint8 [N, H, W] and [N, 2, H/2, W/2], converted from `colours`."""
    if colours == Colours():
        return luma, chroma
    y, cb, cr = (from_rgb(Colours()) @ np.linalg.inv(from_rgb(colours))).tolist()
    blue, red = (chroma.float() - 128).unbind(1)
    black = 0 if colours.full_range else 16
    offset = (y[1] * blue + y[2] * red + 16 - y[0] * black)[:, :, None, :, None]
    blocks = luma.unflatten(2, (-1, 2)).unflatten(1, (-1, 2))
    new_luma = torch.add(offset, blocks, alpha=y[0]).reshape(luma.shape)
    new_chroma = torch.stack([cb[1] * blue + cb[2] * red, cr[1] * blue + cr[2] * red], 1) + 128
    return to_bytes(new_luma), to_bytes(new_chroma)


def to_bytes(values: Tensor) -> Tensor:
    return values.round_().clamp_(0, 255).to(torch.uint8)


@dataclass(frozen=True)
class Framing:
    """Which part of the upright picture is kept, and at what size."""

    size: Size
    window: Window = WHOLE_PICTURE
    rotation_deg: int = 0
    first_field_line: int = 0  # 1 where the bottom field comes first

    def whole_size(self) -> Size:
        """The even size of the whole upright picture, at the scale of the kept part."""
        left, top, right, bottom = self.window
        width, height = self.size[0] / (right - left), self.size[1] / (bottom - top)
        return round(width / 2) * 2, round(height / 2) * 2

    def positions(
        self, size: Size, plane_size: Size, line_samples: int, one_field: bool
    ) -> NDArray[np.intp]:
        """Flat indexes, into a plane as it is stored, of a picture of `size`."""
        left, top, right, bottom = self.window
        across = left + (np.arange(size[0]) + 0.5) / size[0] * (right - left)
        down = top + (np.arange(size[1]) + 0.5) / size[1] * (bottom - top)
        x, y = np.meshgrid(across, down)
        for _ in range(self.rotation_deg // 90):
            x, y = 1 - y, x
        rows = (y * plane_size[1]).astype(np.intp)
        if one_field:
            rows = np.minimum(rows & ~1 | self.first_field_line, plane_size[1] - 1)
        return (rows * line_samples + (x * plane_size[0]).astype(np.intp)).ravel()


class Batcher:
    """Gathers frames into batches. A change of format or colours starts a new batch.

    An `averaged` frame is first scaled by area, which is slower but keeps thin lines.
    With `any_colours`, only the range is made standard, and the source's matrix is kept.
    """

    def __init__(
        self,
        framing: Framing,
        device: str,
        batch_frames: int,
        colours_height: int,
        *,
        averaged: bool = False,
        any_colours: bool = False,
    ) -> None:
        whole = framing.whole_size()
        turned = (whole[1], whole[0]) if framing.rotation_deg % 180 else whole
        self._averaged_size = turned if averaged else None
        self._reformatter = VideoReformatter()
        self._framing = framing
        self._device = device
        self._batch_frames = batch_frames
        self._colours_height, self._any_colours = colours_height, any_colours
        self._format: tuple[Any, ...] | None = None
        self._times_s: list[float] = []
        self._adjacent: list[bool] = []
        width, height = framing.size
        self._luma_count = width * height

    def add(self, time_s: float, frame: av.VideoFrame, adjacent: bool) -> list[FrameBatch]:
        name = frame.format.name
        if name != "cuda":
            frame = self._converted(frame)
        planes = frame.planes
        form = (
            name, frame.width, frame.height, planes[0].line_size, planes[1].line_size,
            frame.colorspace, frame.color_range, frame.interlaced_frame,
        )  # fmt: skip
        full = []
        if form != self._format:
            full = self.flush()
            self._format = form
            self._prepare(frame)
        if not self._times_s:
            self._allocate()
        row = len(self._times_s)
        for plane, (scaler, positions, columns) in zip(planes, self._gathers, strict=False):
            if self._on_gpu:
                pitched = plane_tensor(plane)
                flat = as_one_row(scaler(pitched) if scaler else pitched)
                torch.index_select(flat, 0, positions, out=self._rows[row, columns])
            else:
                samples = np.frombuffer(cast(bytes, plane), self._rows.dtype)
                if isinstance(positions, slice):
                    self._rows[row, columns] = samples[positions]
                else:
                    samples.take(positions, out=self._rows[row, columns], mode="wrap")
        self._times_s.append(time_s)
        self._adjacent.append(adjacent)
        return full + self.flush() if row + 1 == self._batch_frames else full

    def flush(self) -> list[FrameBatch]:
        if not self._times_s:
            return []
        count = len(self._times_s)
        width, height = self._framing.size
        samples = self._samples[:count].to(self._device, non_blocking=True)
        if self._bits > 8:  # held as int16, since torch has few unsigned operations
            samples = (samples.int() & 0xFFFF) + (1 << self._bits - 9) >> self._bits - 8
            samples = samples.clamp_(max=255).to(torch.uint8)
        luma = samples[:, : self._luma_count].unflatten(1, (height, width))
        chroma = samples[:, self._luma_count :].unflatten(1, (2, height // 2, width // 2))
        luma, chroma = standardise(luma.contiguous(), chroma.contiguous(), self._colours)
        times_s, adjacent = np.array(self._times_s), np.array(self._adjacent)
        self._times_s, self._adjacent = [], []
        return [FrameBatch(times_s, adjacent, luma, chroma, self._framing.window)]

    def _converted(self, frame: av.VideoFrame) -> av.VideoFrame:
        """A frame in host memory, in a layout and at a size that can be gathered from."""
        if frame.format.name not in PLANAR_BITS and frame.format.name not in SEMI_PLANAR_BITS:
            frame = as_planar(frame)
        if self._averaged_size is None:
            return frame
        width, height = self._averaged_size
        return self._reformatter.reformat(frame, width, height, interpolation="AREA", threads=1)

    def _prepare(self, frame: av.VideoFrame) -> None:
        self._on_gpu = frame.format.name == "cuda"
        layout = (frame.sw_format or frame.format).name if self._on_gpu else frame.format.name
        if self._on_gpu and layout not in SEMI_PLANAR_BITS:
            raise HardwareDecodeError(f"NVDEC gives pictures in an unknown layout, {layout}")
        self._bits = (PLANAR_BITS | SEMI_PLANAR_BITS)[layout]
        self._colours: Colours = colours_of(frame, self._colours_height)
        if self._any_colours:
            self._colours = self._colours._replace(weights=BT709)
        width, height = self._framing.size
        scaled_size = self._averaged_size if self._on_gpu else None
        lines = scaled_size[1] if scaled_size else frame.height
        one_field = frame.interlaced_frame and lines >= 1.5 * height
        self._gathers: list[tuple[AreaScaler | None, Any, slice]] = []
        first = 0
        for index, plane in enumerate(frame.planes[:3]):
            step = 2 if index else 1
            interleaved = index == 1 and layout in SEMI_PLANAR_BITS
            plane_size, scaler = (plane.width, plane.height), None
            line_samples = plane.line_size // (1 if self._bits == 8 else 2) // (1 + interleaved)
            if self._on_gpu:  # PyAV rounds an odd size down when it hands chroma over
                plane_size = (frame.width // step, frame.height // step)
            if scaled_size:
                stored = plane_size
                plane_size = (scaled_size[0] // step, scaled_size[1] // step)
                line_samples = plane_size[0]
                scaler = AreaScaler(
                    stored, plane_size, self._device, interlaced=frame.interlaced_frame
                )
            size = (width // step, height // step)
            table = self._framing.positions(size, plane_size, line_samples, one_field)
            if interleaved:
                table = np.concatenate([2 * table, 2 * table + 1])
            positions: Any = torch.from_numpy(table).to(self._device) if self._on_gpu else table
            if not self._on_gpu and np.array_equal(table, np.arange(len(table))):
                positions = slice(len(table))  # a copy is far quicker than a gather
            self._gathers.append((scaler, positions, slice(first, first + len(table))))
            first += len(table)

    def _allocate(self) -> None:
        # torch's pinned allocator reuses a buffer only once its upload has finished.
        self._samples = torch.empty(
            (self._batch_frames, self._luma_count * 3 // 2),
            dtype=torch.uint8 if self._bits == 8 else torch.int16,
            device=self._device if self._on_gpu else "cpu",
            pin_memory=not self._on_gpu and self._device.startswith("cuda"),
        )
        self._rows: Any = self._samples if self._on_gpu else self._samples.numpy()


def as_planar(frame: av.VideoFrame) -> av.VideoFrame:
    """RGB, grey and packed formats, as limited-range BT.709."""
    return frame.reformat(
        format="yuv444p", dst_colorspace="ITU709", dst_color_range="MPEG", threads=1
    )
