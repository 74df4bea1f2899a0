"""Turn whole seasons of sports broadcasts into ranked highlights."""
