"""The page of each command but `audit`, which has a package of its own."""
