"""A model away from this library: the exports, and the HTTP server."""
