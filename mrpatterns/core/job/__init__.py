"""`Pattern`, its settings, its command line, and where it meets mrjob."""
