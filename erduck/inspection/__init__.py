"""Checking a result without the truth: explanations, pairs to review, a quality estimate and a report."""
