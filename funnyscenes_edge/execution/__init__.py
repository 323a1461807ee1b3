"""Jobs, worker processes, the local and Dask executors, and the watcher."""
