"""Networks, batching and search."""
