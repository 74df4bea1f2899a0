"""Stand-ins for a GPU and its decoder, so that the code around them runs on a CPU."""

from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gpu_pipeline.analysis import game
from gpu_pipeline.decoding import nvdec, routes
from gpu_pipeline.media import packets
from gpu_pipeline.media.containers import open_container


class NoCopyToHost(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        def devices(values):
            return {v.device.type for v in tree_leaves(values) if isinstance(v, torch.Tensor)}

        result = operator(*args, **kwargs or {})
        if "cpu" in devices(result):
            assert devices(args) <= {"cpu"}, f"{operator} copies to the host"
        return result


@contextmanager
def pretend_gpu():
    """Tensors hold no data. Mixing devices, reading a value or a copy to the host fails."""
    pinning = patch.object(torch.Tensor, "pin_memory", lambda tensor: tensor)
    with pinning, FakeTensorMode(allow_non_fake_inputs=True), NoCopyToHost():
        yield


def as_if_on_gpu(frame, layout=None):
    """The frame as NVDEC gives it: with paired chroma, and never flagged as corrupt."""
    layout = layout or ("p010le" if frame.format.name.endswith("10le") else "nv12")
    stored = frame.reformat(format=layout, threads=1)
    names = ("width", "height", "colorspace", "color_range", "interlaced_frame", "pts", "key_frame")
    return SimpleNamespace(
        format=SimpleNamespace(name="cuda"),
        sw_format=stored.format,
        planes=stored.planes,
        is_corrupt=False,
        **{name: getattr(frame, name) for name in names},
    )


def pretend_nvdec(monkeypatch, before_decoding=lambda packet: None, convert=as_if_on_gpu):
    """Games take the NVDEC route, but get the CPU's frames dressed as NVDEC's."""
    start = packets.PictureDecoder.__init__

    class Context:
        def __init__(self, real):
            vars(self)["real"] = real

        def __getattr__(self, name):
            return getattr(self.real, name)

        def __setattr__(self, name, value):
            setattr(self.real, name, value)

        def decode(self, packet):
            before_decoding(packet)
            return [convert(frame) for frame in self.real.decode(packet)]

    def start_pretending(self, *args, **kwargs):
        start(self, *args, **kwargs)
        if self._on_nvdec:
            self._context = Context(self._context)

    monkeypatch.setattr(packets.PictureDecoder, "__init__", start_pretending)
    monkeypatch.setattr(nvdec, "open_on_nvdec", open_container)
    monkeypatch.setattr(routes, "has_library", lambda name: True)
    monkeypatch.setattr(
        game,
        "choose_route",
        lambda info, **how: routes.choose_route(info, **how | {"on_gpu": True}),
    )
