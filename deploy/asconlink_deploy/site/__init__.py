"""What an operator does to a site: creating it, enrolling nodes, backing it up, restoring it and moving it."""
