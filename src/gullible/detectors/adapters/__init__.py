"""A user's own model behind the detector contract: a function, a pipeline, a transformer, a service or a chat model."""
