"""What the keys do. Each command is an async function of the view."""
