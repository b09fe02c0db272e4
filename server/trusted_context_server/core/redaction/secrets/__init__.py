"""Detectors of credentials, and what tells a credential from a stand-in."""
