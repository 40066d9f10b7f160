"""Priors under which a pattern is a set of features."""
