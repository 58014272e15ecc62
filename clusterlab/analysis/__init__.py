"""Fits, and what is found about them, as numbers and reason codes. Nothing here draws or writes a sentence."""
