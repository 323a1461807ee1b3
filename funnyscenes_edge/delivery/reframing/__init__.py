"""Plans the crops that convert a clip to another aspect ratio."""
