"""Reaching a broker through paho. `dial` connects, and `connection` keeps the link connected."""
