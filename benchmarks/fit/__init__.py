"""Refitting of the shipped models, one topic a module."""
