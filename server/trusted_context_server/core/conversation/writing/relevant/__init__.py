"""Shortens tool results for `keep = "relevant"`: cuts long ones by what was asked, and clears old ones."""
