"""Exhibits, which are plain data, and a renderer for each format that they are shown in."""
