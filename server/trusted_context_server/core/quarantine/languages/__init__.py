"""The phrase rules of each language."""
