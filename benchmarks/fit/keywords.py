"""Fit the machines for the audio keywords."""

from benchmarks import keyword_sounds
from benchmarks.sounds import credits
from gpu_pipeline.core.models import SHIPPED_MODELS, save_model
from gpu_pipeline.detectors.keyword_training import examples_in, fit_machine


def fit() -> None:
    real = [one for r in keyword_sounds.rallies() for one in keyword_sounds.rally_variants(r)]
    extra = {
        "hit": keyword_sounds.hits_and_others(),
        "applause": keyword_sounds.applause_and_others(),
    }
    for name, sounds in extra.items():
        machine = fit_machine(name, [examples_in(*one)[name] for one in (*real, *sounds)])
        card = {
            "data": "tennis-broadcast (model-labelled), emodb, crowd, esc10 and synthetic sound",
            "credit": credits("emodb", "crowd", "esc10", "ball-hits"),
            "command": "python -m benchmarks.fit keywords",
        }
        save_model(name, machine, card, SHIPPED_MODELS)
