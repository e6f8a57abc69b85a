"""A container yard: where to stack each container, without knowing when it will leave."""
