"""What `jazz demo` adds: sample history, and a sample host."""
