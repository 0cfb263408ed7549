"""What the experiments run on: sites, processes and simulated nodes."""
