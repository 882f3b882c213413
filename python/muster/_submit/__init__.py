"""Turns keywords into jobs."""
