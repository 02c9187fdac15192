"""The `compose` attack: it learns from scores alone which words move a model."""
