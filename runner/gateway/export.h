/* Recordings as text for people and for diffs. It depends only on the recording, and is safe to print. */
#pragma once

#include "core/value.h"

/* The recording, ending in a blank line. Unless it is wanted `whole`, nothing says when it was made or how long it
 * took. */
char *export_recording(const struct value *recording, bool whole);

/* A short form of the id, such as 3fa85f645717.0.0. */
char *export_label(const struct value *recording);

/* The last message or the prompt, and the text of the reply; or the whole body, where those are not to be found. */
struct value *export_prompt(const struct value *recording);
struct value *export_answer(const struct value *recording);
