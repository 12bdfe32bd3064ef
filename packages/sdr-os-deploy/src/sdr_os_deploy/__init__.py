"""Runs exported SDR_OS policies on a robot."""
