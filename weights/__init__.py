"""The weights that we trained, and their model cards."""
