"""Sphinx extensions that turn the Markdown pages and the docstrings into the site."""
