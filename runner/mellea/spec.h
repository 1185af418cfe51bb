/* What a user names a mellea by, in any command (docs/environments.md). Extras may follow, as in 0.8.0[hooks]. */
#pragma once

enum spec_kind {
    SPEC_NOTHING,
    SPEC_VERSION,
    SPEC_LATEST,
    SPEC_BASELINE,
    SPEC_SOURCE,      /* a wheel, an archive or a project's folder */
    SPEC_URL,         /* of a wheel, an archive or a git repository */
    SPEC_INTERPRETER, /* its path, or the folder of a virtual environment */
};

enum spec_kind spec_kind(const char *spec);

/* Whether it names something that was published under a version. */
bool spec_is_release(const char *spec);

char *spec_without_extras(const char *spec);

/* The extras that either has, as "[a,b]" in lower case and in order; or "". `other` may be NULL. */
char *spec_extras(const char *spec, const char *other);

/* Whether the name is that of a wheel, or of an archive of sources. */
bool spec_is_archive(const char *name);
