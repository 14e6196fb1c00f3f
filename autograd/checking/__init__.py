"""Check derivatives against finite differences."""
