"""Where issues live: GitHub, or a folder of files for rehearsal."""
