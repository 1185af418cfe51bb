/* Python package versions (PEP 440), such as 0.7.0, 0.8.0rc1 and 0.8.0.dev0. */
#pragma once

bool version_is_valid(const char *text);

/* Negative, zero or positive, as for strcmp(). Both must be valid. */
int version_compare(const char *a, const char *b);

/* A range is conditions such as ">=0.5, <0.8", with ==, !=, <, <=, > or >=; a bare version means ==. */
bool version_range_is_valid(const char *range);

/* A pre-release counts as the release that it leads to, so that mellea's main branch gets the coming claims. */
bool version_in_range(const char *version, const char *range);
