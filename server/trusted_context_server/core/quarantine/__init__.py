"""Finds text that tries to instruct the model. A rule is data; see `rule.py`."""
