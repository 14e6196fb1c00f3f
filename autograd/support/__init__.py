"""What the core leans on, and a student can skip. There is no calculus in this folder."""
