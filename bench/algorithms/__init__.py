"""Sorting, filtering and solving, beside the library call or the C that one would otherwise use."""
