"""One adapter for each framework, behind the interface in `base`."""
