"""The only code that knows the stored format."""
