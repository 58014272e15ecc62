"""Fits, and the numbers that say how good they are. Nothing here draws."""
