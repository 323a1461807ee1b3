"""Results, the decision log, the stage cache and the catalog."""
