"""A node's SQL worker. worker.py describes its requests."""
