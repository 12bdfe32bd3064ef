"""The project's speed targets. Each is a ratio or a count within one run on one machine."""
