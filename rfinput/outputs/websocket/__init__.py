"""A stream of contacts and gestures for web pages, with an example page."""
