"""The fast matcher: small networks over schema-free features, fitted to each task without labels."""
