"""The court in metres from the centre of the net: x to the right, y away from the camera."""

import numpy as np

DOUBLES_M = 5.485
SINGLES_M = 4.115
BASELINE_M = 11.885
SERVICE_LINE_M = 6.40

# Far-left, far-right, near-right, near-left.
CORNERS_M = np.array([(-1, 1), (1, 1), (1, -1), (-1, -1)]) * (DOUBLES_M, BASELINE_M)

# Each painted line's two ends.
LONG_LINES_M = np.array(
    [((x, -BASELINE_M), (x, BASELINE_M)) for x in (-DOUBLES_M, -SINGLES_M, SINGLES_M, DOUBLES_M)]
    + [((0, -SERVICE_LINE_M), (0, SERVICE_LINE_M))]
)
CROSS_LINES_M = np.array(
    [((-DOUBLES_M, y), (DOUBLES_M, y)) for y in (-BASELINE_M, BASELINE_M)]
    + [((-SINGLES_M, y), (SINGLES_M, y)) for y in (-SERVICE_LINE_M, SERVICE_LINE_M)]
)
LINES_M = np.concatenate((LONG_LINES_M, CROSS_LINES_M))
