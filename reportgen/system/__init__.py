"""What any program needs of its machine: folders, caches, workers, threads and progress."""
