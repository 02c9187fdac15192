"""Attacks that add comments."""
