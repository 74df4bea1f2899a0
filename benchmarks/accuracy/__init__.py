"""Accuracy on labelled footage and audio, one topic a module."""
