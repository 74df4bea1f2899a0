"""Baseball: a segment for each pitch."""
