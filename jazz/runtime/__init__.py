"""Running a process: its settings, its pools of threads and its child processes."""
