"""Corrections for lighting: the public transformers, and the filters that estimators build in."""
