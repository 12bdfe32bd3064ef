"""`sdr-os bench`. `sdr-os --help` imports this, so each command imports its work when it runs."""
