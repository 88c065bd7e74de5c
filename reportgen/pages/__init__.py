"""Turns values into each kind of page: its first screen, its advice and its pictures."""
