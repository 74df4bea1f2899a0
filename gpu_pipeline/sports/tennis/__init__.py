"""Tennis: in-play shots, the court, the near player, swings and points."""
