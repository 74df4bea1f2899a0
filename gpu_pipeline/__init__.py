"""Turn whole seasons of sports broadcasts into ranked highlights."""

__version__ = "0.1.0"
