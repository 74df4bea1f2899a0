"""Types and small helpers shared by every layer. No torch."""
