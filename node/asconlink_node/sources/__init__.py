"""Where readings come from: files and pipes in several `formats`, attached `devices`, and simulations."""
