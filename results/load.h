/* Reading a JSON report back. */
#pragma once

#include "core/value.h"

/* Returns the report, whose place names its file. Refuses JSON that is not a report, and a newer format. */
struct value *load_report(const char *path, GError **error);
