"""One reader a format. Each keeps ids, counts, times and tool names, and drops all text."""
