"""Between DuckDB and the engine: the SQL functions, their jobs, and the ways into Python and the shell."""
