"""The reproduction of Verbakel (2024): its presets, specialists, ceiling and study."""
