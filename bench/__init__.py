"""End-to-end benchmarks, beside the peers. scripts/bench runs them."""
