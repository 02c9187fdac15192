"""Versioned folders, atomic writes, caches and fingerprints."""
