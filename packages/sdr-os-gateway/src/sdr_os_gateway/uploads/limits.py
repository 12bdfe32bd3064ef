"""How much an upload may be."""

MIB = 1 << 20
MOST_UPLOAD_BYTES = 64 * MIB
MOST_UNPACKED_BYTES = 256 * MIB
MOST_FILES = 2000
MOST_ROBOTS = 50
MOST_MOTIONS = 50
MOST_SECONDS = 120.0
"""For receiving an upload, and again for checking it."""
