"""Training code for each checkpoint in `weights/`."""
