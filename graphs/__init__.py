"""Networks, their tables and gates, explanation spaces and their files."""
