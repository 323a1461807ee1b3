"""Pure functions from media and models to video, audio, speech and text features."""
