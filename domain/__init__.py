"""What Jazz is: its rules, its use cases and the ports that they need."""
