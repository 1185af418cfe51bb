/* The built-in rows of the table, a list for each type_*.c. Each ends with a row of zeros. */
#pragma once

#include "assertions/stilltrue_plugin.h"

extern const struct stilltrue_assertion_type text_types[];
extern const struct stilltrue_assertion_type json_types[];
extern const struct stilltrue_assertion_type evidence_types[];
extern const struct stilltrue_assertion_type metric_types[];
extern const struct stilltrue_assertion_type xml_types[];
extern const struct stilltrue_assertion_type response_types[];
extern const struct stilltrue_assertion_type tool_types[];
extern const struct stilltrue_assertion_type script_types[];
extern const struct stilltrue_assertion_type grader_types[];
extern const struct stilltrue_assertion_type similar_types[];
extern const struct stilltrue_assertion_type context_types[];
