"""Wrong labels: planting them, finding them, and reading a reviewer's corrections."""
