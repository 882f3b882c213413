"""Finds the scheduler, and calls it."""
