"""The one family of result objects."""
