"""One module or folder for each `asconlink bench` command that measures something."""
