"""The Java servers that `hh up` runs. Each list has a jar a line: its SHA-256 and its path."""
