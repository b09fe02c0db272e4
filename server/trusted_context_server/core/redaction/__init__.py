"""Finds personal data and secrets. A detector is data; see `detector.py`."""
