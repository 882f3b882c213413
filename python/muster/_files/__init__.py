"""Folders, on their way to the scheduler and back."""
