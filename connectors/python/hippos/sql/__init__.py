"""SQL over the cluster's tables, run by DuckDB. engine.py tells the steps."""
