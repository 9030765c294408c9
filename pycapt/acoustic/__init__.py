"""Acoustic models: audio to frame scores."""
