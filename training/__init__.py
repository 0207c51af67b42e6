"""Scripts that train the built-in models."""
