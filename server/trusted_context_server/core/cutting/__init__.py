"""Shortens text and JSON at places where nothing breaks."""
