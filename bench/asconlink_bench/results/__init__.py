"""What the experiments write, and the statistics on it."""
