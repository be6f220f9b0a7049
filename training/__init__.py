"""Trains the fast matcher."""
