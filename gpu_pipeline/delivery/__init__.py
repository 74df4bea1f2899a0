"""Selection, reels and timelines."""
