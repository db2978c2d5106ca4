"""Collections and their documents: keeping them, and finding what a question may draw on."""
