"""Classifiers of head pose."""
