"""Running a proxy: its port, its clients' environment, the command that it wraps, and its life as a process."""
