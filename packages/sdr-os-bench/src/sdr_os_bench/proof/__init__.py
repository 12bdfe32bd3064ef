"""`sdr-os bench prove`: whether a GPU computes correctly, and how fast, in a fixed time."""
