"""Sentences, tables and HTML from results. Nothing here fits or draws."""
