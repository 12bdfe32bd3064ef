"""The engine `jit`: the traced physics, behind `sdr_os.api.Engine`."""
