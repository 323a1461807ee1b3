"""Distributed scans through Dask. Imported only when a farm is requested."""
