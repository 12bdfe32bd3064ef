"""Robots that `sdr-os-deploy` runs, which call the gateway to be driven from the console."""
