"""Realistic calls of each kernel, for timing on either device."""
