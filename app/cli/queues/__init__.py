"""Commands on the workspace's queues."""
