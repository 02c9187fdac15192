"""Wrong labels: planting them, finding them, and fitting through them."""
