"""pg_catalog and information_schema, from which PostgreSQL's clients learn what there is."""
