"""Searches other clusters' public tables, and imports one. Nothing that a peer sends is trusted."""
