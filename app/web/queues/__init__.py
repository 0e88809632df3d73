"""Pages on which admins open and manage queues."""
