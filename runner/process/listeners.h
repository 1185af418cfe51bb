/* Who is behind a local port. It is read from /proc, so on other systems than Linux the answer is always no. */
#pragma once

/* Whether a process that descends from ours listens on this port, by TCP or UDP. */
bool listeners_include_descendant(int port);

/* The process that descends from ours and calls from this port, or 0. */
long listeners_find_caller(int port);
