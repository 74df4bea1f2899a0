"""Probing, decoding and timing of broadcast files."""
