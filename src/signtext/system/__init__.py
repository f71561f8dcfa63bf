"""The machine: files, threads, workers, downloads and plug-ins."""
