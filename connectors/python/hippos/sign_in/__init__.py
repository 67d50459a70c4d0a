"""Checks passwords, one-time codes and company sign-ins for a node, which keeps all state."""
