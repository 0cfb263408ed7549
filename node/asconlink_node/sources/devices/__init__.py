"""Sensors and receivers that are attached to the node. docs/sensors.md says what is read."""
