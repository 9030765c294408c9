"""Assessments to text, JSON, TextGrid, HTML and tables."""
