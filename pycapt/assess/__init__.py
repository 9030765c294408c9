"""A trained model, and the assessment of recordings with it."""
