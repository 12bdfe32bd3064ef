"""MCAP logs. The `recorder` hands each tick to the `writer`, a process of its own.

So neither a slow disk nor the encoding holds up the loop, and a runtime that is killed still gets
its log finished. PlotJuggler opens only a finished one.
"""

FORMAT_VERSION = 1
ABOUT = "sdr_os_deploy"
"""The name of the metadata record."""
READING, COMMAND, STATUS = "/reading", "/command", "/status"
