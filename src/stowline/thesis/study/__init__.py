"""The experiments of Verbakel (2024), rerun and set beside its figures."""
