"""Published studies, rebuilt on the public API."""
