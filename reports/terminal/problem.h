#pragma once

/* Prints "LABEL: MESSAGE" on standard error, with control codes made harmless. */
void problem_print(const char *label, const char *message);
