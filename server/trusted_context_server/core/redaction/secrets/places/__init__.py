"""Detectors of credentials that have no shape of their own and are known by where they stand."""
