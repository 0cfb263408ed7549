"""Sensors and receivers that are attached to the node. docs/reference/sensors.md says what is read."""
