"""Code-read evidence: citations, claims and leads. Reads git objects; never runs the code."""
