"""One run of the command line, and the files that it writes."""
