"""Motion clips: reading them, and making them fit for a robot to follow."""
