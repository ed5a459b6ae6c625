"""The worker's process, and the connection to it.

`Credentials` works on each message as it crosses the pipe. What can go back to the graph, such as a
snapshot or a recorded reply, gets references in place of credentials, and text that looks like a
reference is escaped. Everything else is masked for display, and never turned back. So nothing above
the connection sees a credential, and no text can pass for one.
"""
