"""From scalar Python to machine code that does the same for many environments at once."""
