"""What is settled about an input at launch: its files' layouts, and a sample of its records."""
