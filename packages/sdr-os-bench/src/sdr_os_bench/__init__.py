"""The instrument: timed cases, their comparison, receipts' gates and the project's targets."""

THRESHOLD = 0.03
"""The slowdown that a comparison tolerates unless told otherwise."""
