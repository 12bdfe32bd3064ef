"""NumPy as an array library whose captured work is compiled."""
