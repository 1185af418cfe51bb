/* What the fuzz targets share. Each fuzz_NAME.c defines fuzz_one(), and is linked with libFuzzer or with replay.c. */
#pragma once

#include "core/value.h"

#include <stdint.h>

/* Tries one input, and aborts if a promise is broken. The bytes have no NUL after them. */
void fuzz_one(const char *bytes, size_t length);

/* libFuzzer's name for it. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

#define PROMISE(condition) ((condition) ? (void)0 : fuzz_broken(#condition, G_STRLOC))
_Noreturn void fuzz_broken(const char *condition, const char *where);

/* A function has failed if, and only if, it has set an error that says something. */
#define PROMISE_ERROR_UNLESS(result, error) PROMISE((result) ? !(error) : (error) && *(error)->message)

/* The path of a file in a folder that is removed at exit. */
const char *fuzz_path(const char *name);
/* Writes the bytes there, and returns the path. */
const char *fuzz_file(const char *name, const char *bytes, size_t length);

/* Whether a value could make the program load a plugin, or read a file that is not the input. */
bool fuzz_reaches_outside(const struct value *item);
