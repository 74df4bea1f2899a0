"""`highlights run` as a script, for `ray submit`, `ray job submit` or plain `python`.

`ray submit` uploads only this file, so every node needs the highlights package installed.
"""

import os
import sys
from pathlib import Path

from gpu_pipeline.cli import main


def is_submitted_to_a_cluster() -> bool:
    """`ray job submit` sets the variable, and `ray up` leaves its cluster file on the head node."""
    cluster_file = Path.home() / "ray_bootstrap_config.yaml"
    is_head_node = cluster_file.exists() and "cluster_name" in cluster_file.read_text()
    return is_head_node or "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


if __name__ == "__main__":
    # Of two --address options the later wins, so the user's own overrides this one.
    main(["run", *(["--address", "auto"] if is_submitted_to_a_cluster() else []), *sys.argv[1:]])
