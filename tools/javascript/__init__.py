"""Checks the page's scripts, and installs the tools that do so."""
