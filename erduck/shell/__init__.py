"""erduck outside Python: an extension that forwards its scalar functions to a worker, and the `erduck` command."""
