"""Release rules on one report. A rule that cannot be evaluated fails."""
