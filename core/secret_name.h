/* Which names of headers, parameters, settings and variables stand for secrets. */
#pragma once

/* Goes by the last word: api_key, accessToken and DB_PASSWORD_2 do, but monkey, max_tokens and cache_key do not. */
bool is_secret_name(const char *name);

/* Whether it does even among a test's data, which may well be about a `password` or have an `answer_key`. */
bool is_secret_name_in_data(const char *name);
