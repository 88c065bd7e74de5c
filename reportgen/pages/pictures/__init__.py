"""The pictures of a page, within one size budget."""
