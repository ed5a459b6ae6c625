"""An adapter for each database driver, on `base`. Each has `watch(library, boundary, files)`."""
