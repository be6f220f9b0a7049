"""The SQL functions. Every module here is a family, whose macros are in the file of the same name under sql/."""
