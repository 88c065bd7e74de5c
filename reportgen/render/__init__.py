"""Draws a `Page` as HTML, Markdown, terminal text, JUnit XML and chart files. It computes no metric."""
