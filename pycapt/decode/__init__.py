"""Frame scores and a network to the path that was spoken."""
