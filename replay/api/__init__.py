"""The Messages API as data: streams, answers and histories."""
