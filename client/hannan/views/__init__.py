"""Each result as sentences and tables for people, and as a JSON document for programs."""
