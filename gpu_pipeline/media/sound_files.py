"""The whole sound of a short file, for fitting and testing models."""

from pathlib import Path

import numpy as np

from gpu_pipeline.core.errors import MediaError
from gpu_pipeline.media.clock import Clock
from gpu_pipeline.media.containers import open_container, read_packets
from gpu_pipeline.media.decoding import decode_sound
from gpu_pipeline.media.mixing import Samples
from gpu_pipeline.media.probe import probe
from gpu_pipeline.media.sound import Mixer


def read_sound(source: str | Path) -> Samples:
    """Mono samples at SAMPLE_RATE_HZ from time zero, mixed as the analysis mixes them."""
    info = probe(str(source))
    indexes = [track.index for track in info.chosen_audio]
    if not indexes:
        raise MediaError(f"{source} has no sound")
    mixer = Mixer(indexes)
    with open_container(info.source) as container:
        # The clock needs the picture's packets to follow restarts.
        wanted = indexes if info.video_index is None else [info.video_index, *indexes]
        for timed in Clock(info, container).retime(read_packets(container, wanted)):
            if not timed.is_picture:
                for time_s, frame in decode_sound(timed):
                    mixer.tracks[timed.packet.stream_index].add(time_s, frame)
    end_s = max((end_s for _, end_s in mixer.finish()), default=0.0)
    return np.concatenate([np.empty(0, np.float32), *(chunk for _, chunk in mixer.rest(end_s))])
