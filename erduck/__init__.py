"""Entity resolution for DuckDB, with no labels and no configuration."""
