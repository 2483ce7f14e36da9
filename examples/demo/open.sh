#!/bin/sh
# Prints a new id and the time on every run, as a real tracker would.
echo "opened $(cat /proc/sys/kernel/random/uuid 2>/dev/null || uuidgen) at $(date -u +%FT%TZ)"
