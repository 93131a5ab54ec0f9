"""Feeds tables from Drive files and from JSON documents, through one loader."""
