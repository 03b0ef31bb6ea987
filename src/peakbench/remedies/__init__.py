"""Rewrites a program's hot lines, races each against the original, and keeps those that win."""
