"""Checks, times and scores isobit beside its peers, on any suite of programs."""
