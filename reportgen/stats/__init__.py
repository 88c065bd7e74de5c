"""Statistics that know nothing of tasks: resampling, bins, neighbours and projections."""
