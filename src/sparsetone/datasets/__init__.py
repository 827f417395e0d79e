"""Paths and labels, from tables, folders and published collections. No audio is opened."""
