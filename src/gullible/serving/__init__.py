"""A model behind the scoring protocol of `docs/models.md`. It needs the `serve` extra."""
