"""Jointed figures for the synthetic baseball game."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

Colour = tuple[int, int, int]
# The x and y of the neck, the hips, two knees, two feet, two elbows, two hands and a bat's end,
# in hundredths of the figure's height, with y upwards from the ground.
Pose = tuple[int, ...]

STAND = (0, 80, 0, 48, -5, 25, 5, 25, -7, 0, 7, 0, -12, 62, 12, 62, -12, 47, 12, 47, 12, 47)
SET = (1, 80, 0, 48, -5, 25, 6, 25, -9, 0, 9, 0, -10, 61, 12, 61, 4, 68, 6, 68, 6, 68)
KICK = (-3, 81, -1, 49, -2, 25, 17, 58, -3, 0, 12, 33, -12, 64, 10, 64, 2, 74, 4, 74, 4, 74)
STRIDE = (2, 70, 2, 39, -14, 21, 21, 25, -26, 0, 25, 2, -20, 70, 20, 68, -24, 88, 30, 60, 30, 60)
THROWN = (17, 66, 6, 43, -12, 35, 17, 24, -28, 42, 17, 2, 20, 50, 30, 58, 27, 36, 24, 48, 24, 48)
READY = (-4, 76, 3, 45, -9, 25, 8, 24, -12, 0, 14, 0, -6, 61, 14, 66, 7, 74, 8, 75, 22, 108)
SWING = (1, 76, 1, 45, -12, 24, 5, 22, -19, 0, 15, 0, -10, 61, -3, 58, -19, 58, -18, 58, -58, 54)
SWUNG = (4, 78, 0, 46, -10, 24, 3, 22, -19, 0, 16, 0, 12, 66, 17, 68, 14, 82, 15, 82, 44, 98)
CROUCH = (0, 47, 0, 17, -17, 24, 17, 24, -12, 0, 12, 0, -16, 34, 16, 34, -6, 38, 13, 24, 13, 24)
STOOP = (0, 66, 0, 42, -13, 24, 13, 24, -16, 0, 16, 0, -17, 50, 17, 50, -12, 33, 12, 33, 12, 33)
RUN = (6, 79, 0, 48, -10, 27, 17, 35, -27, 22, 13, 8, -11, 67, 16, 62, -12, 52, 27, 71, 27, 71)
PASS = (6, 80, 0, 49, 9, 29, 1, 25, -7, 18, -3, 0, 2, 61, 4, 61, 14, 60, 10, 52, 10, 52)
CHEER = (0, 82, 0, 50, -7, 26, 7, 26, -9, 2, 9, 2, -19, 88, 19, 88, -22, 106, 22, 106, 22, 106)

OVERSAMPLING = 3
SKIN = (205, 150, 115)


@dataclass(frozen=True)
class Kit:
    shirt: Colour
    trousers: Colour
    cap: Colour


UMPIRE = Kit((25, 27, 33), (105, 108, 115), (15, 15, 18))


def posed(time_s: float, *keys: tuple[float, Pose]) -> Pose:
    """The pose at a time between timed key poses."""
    times_s, poses = zip(*keys, strict=True)
    return tuple(round(np.interp(time_s, times_s, joint)) for joint in zip(*poses, strict=True))


def running(time_s: float) -> Pose:
    return posed(time_s % 0.4, (0, RUN), (0.2, PASS), (0.4, RUN))


def draw_player(
    picture: Image.Image, kit: Kit, pose: Pose, feet: tuple[float, float], height: int
) -> None:
    sprite = _sprite(kit, pose, height)
    picture.paste(sprite, (round(feet[0] - 0.65 * height), round(feet[1] - 1.15 * height)), sprite)


@lru_cache(maxsize=128)
def _sprite(kit: Kit, pose: Pose, height: int) -> Image.Image:
    oversampling = OVERSAMPLING if height < 200 else 1
    unit = height * oversampling / 100
    sprite = Image.new("RGBA", (round(130 * unit), round(125 * unit)))
    draw = ImageDraw.Draw(sprite)
    joints = (np.reshape(pose, (-1, 2)) * (1, -1) + (65, 115)) * unit
    neck, hips, *knees, left_foot, right_foot = joints[:6]
    elbows, hands, bat_end = joints[6:8], joints[8:10], joints[10]

    def limb(start: np.ndarray, end: np.ndarray, width: float, colour: Colour) -> None:
        draw.line([*start, *end], colour, round(width * unit))
        for point in (start, end):
            draw.circle(tuple(point), width * unit / 2, colour)

    draw.ellipse([40 * unit, 112 * unit, 92 * unit, 120 * unit], (0, 0, 0, 70))
    for side, knee, foot in zip((-4, 4), knees, (left_foot, right_foot), strict=True):
        limb(knee, foot, 7.5, kit.cap)
        limb(foot, foot + np.array([side * unit, 0]), 6, (20, 20, 22))
        limb(hips + np.array([side * unit, 0]), knee, 11, kit.trousers)
        limb(knee, (2 * knee + foot) / 3, 9.5, kit.trousers)
    limb(0.8 * neck + 0.2 * hips, 0.2 * neck + 0.8 * hips, 21, kit.shirt)
    limb(hands[1], bat_end, 3.5, (222, 184, 125))
    for side, elbow, hand in zip((-8, 8), elbows, hands, strict=True):
        limb(elbow, hand, 5.5, SKIN)
        limb(neck + np.array([side, 3]) * unit, elbow, 7.5, kit.shirt)
    x, y = neck - (0, 10 * unit)
    draw.circle((x, y), 6.8 * unit, SKIN)
    draw.pieslice([x - 7.5 * unit, y - 8 * unit, x + 7.5 * unit, y + 6 * unit], 180, 360, kit.cap)
    draw.line([x, y - 1.5 * unit, x + 11 * unit, y - 1.5 * unit], kit.cap, round(2 * unit))
    return sprite.reduce(oversampling)
