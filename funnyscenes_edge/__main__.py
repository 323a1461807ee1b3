import sys
from multiprocessing import freeze_support

if __name__ == "__main__":
    freeze_support()
    if sys.argv[1:] == ["--as-worker"]:
        from funnyscenes_edge.execution.workers import serve_jobs

        serve_jobs()
    else:
        from funnyscenes_edge.cli import main

        main(prog_name="funnyscenes-edge")
