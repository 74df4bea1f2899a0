"""Meters turn pictures and sound into tracks; detectors turn tracks into events."""
