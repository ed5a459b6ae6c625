"""What the debugger does, apart from how it is shown."""
