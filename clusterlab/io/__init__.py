"""Bytes to a typed frame, and back. No other package knows a table's file format."""
