"""Each sport turns tracks and events into plays."""
