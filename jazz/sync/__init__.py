"""Making a collection match a folder, in the database or through a server."""
