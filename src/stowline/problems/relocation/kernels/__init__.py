"""The compiled code of container relocation. Read `stacks` first."""
