"""Find games, analyse them over Ray, and reduce them to a ranking."""
