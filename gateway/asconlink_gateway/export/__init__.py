"""Readings as JSON Lines, CSV, GPX and GeoJSON."""
