"""Items, one reader for each format, splits, and the demo corpus."""
