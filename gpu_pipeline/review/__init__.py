"""The local web page on which editors watch plays and vote."""
