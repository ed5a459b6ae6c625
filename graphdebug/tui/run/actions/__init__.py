"""What the keys do. Each action is an async function of the view, which `keys.py` names."""
