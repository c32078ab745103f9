"""Figures, and HTML pages that work offline."""
