"""What the gateway knows of itself and its nodes, and the ways of showing that."""
