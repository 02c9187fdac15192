"""Attacks on the post itself: its title and text."""
