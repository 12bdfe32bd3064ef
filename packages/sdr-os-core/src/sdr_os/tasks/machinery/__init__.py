"""What declares a task, and runs it. Tasks themselves use it only through `sdr_os.tasks`."""
