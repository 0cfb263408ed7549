"""`bench soak`: steady traffic for hours, and a verdict on what was lost, what stalled and what grew."""
