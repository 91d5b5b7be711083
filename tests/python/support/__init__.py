"""Helpers for the tests: file builders, generators, oracles and comparisons."""
