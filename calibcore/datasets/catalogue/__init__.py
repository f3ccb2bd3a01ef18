"""The public datasets that calibcore knows by name, and their publishers' files."""
