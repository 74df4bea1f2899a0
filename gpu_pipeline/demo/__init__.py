"""A small synthetic season."""
