"""Robots that people upload: unpacked, checked and kept beside the runs."""
