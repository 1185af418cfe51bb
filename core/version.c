#include "core/version.h"

#include <glib.h>
#include <string.h>

enum { RELEASE_PARTS = 6 };

/* The fields compare in this order. */
enum { PHASE = RELEASE_PARTS, PHASE_NUMBER, POST, DEV, FIELDS };

enum phase { PHASE_DEV, PHASE_ALPHA, PHASE_BETA, PHASE_CANDIDATE, PHASE_FINAL };

static bool read_field(const char **text, const char *prefix, guint64 *number)
{
    char *end;

    if (!g_str_has_prefix(*text, prefix) || !g_ascii_isdigit((*text)[strlen(prefix)]))
        return false;
    *number = g_ascii_strtoull(*text + strlen(prefix), &end, 10);
    *text = end;
    return true;
}

static bool parse(const char *text, guint64 fields[static FIELDS])
{
    memset(fields, 0, FIELDS * sizeof *fields);
    if (!text || !read_field(&text, "", &fields[0]))
        return false;
    for (size_t i = 1; i < RELEASE_PARTS; i++)
        read_field(&text, ".", &fields[i]);
    fields[PHASE] = read_field(&text, "a", &fields[PHASE_NUMBER])    ? PHASE_ALPHA
                    : read_field(&text, "b", &fields[PHASE_NUMBER])  ? PHASE_BETA
                    : read_field(&text, "rc", &fields[PHASE_NUMBER]) ? PHASE_CANDIDATE
                                                                     : PHASE_FINAL;
    if (read_field(&text, ".post", &fields[POST]))
        fields[POST]++;
    if (!read_field(&text, ".dev", &fields[DEV]))
        fields[DEV] = G_MAXUINT64;
    else if (fields[PHASE] == PHASE_FINAL && !fields[POST])
        fields[PHASE] = PHASE_DEV;
    return !*text || (*text == '+' && !text[1 + strspn(text + 1, G_CSET_a_2_z G_CSET_DIGITS ".")]);
}

bool version_is_valid(const char *text)
{
    return parse(text, (guint64[FIELDS]){});
}

static int compare_fields(const char *a, const char *b, size_t count)
{
    guint64 first[FIELDS];
    guint64 second[FIELDS];

    parse(a, first);
    parse(b, second);
    for (size_t i = 0; i < count; i++)
        if (first[i] != second[i])
            return first[i] < second[i] ? -1 : 1;
    return 0;
}

int version_compare(const char *a, const char *b)
{
    return compare_fields(a, b, FIELDS);
}

/* With a NULL version, says whether the condition is well formed. */
static bool meets(const char *version, char *condition)
{
    static const char *const signs[] = {"", "==", "!=", "<", "<=", ">", ">=", NULL};
    g_autofree char *sign = g_strndup(condition, strspn(condition, "<>=!"));
    const char *bound = g_strchug(condition + strlen(sign));

    if (!version)
        return g_strv_contains(signs, sign) && version_is_valid(bound);
    int order = compare_fields(version, bound, RELEASE_PARTS);
    if (*sign == '!')
        return order != 0;
    return order == 0 ? !*sign || strchr(sign, '=') : *sign == (order < 0 ? '<' : '>');
}

bool version_in_range(const char *version, const char *range)
{
    g_auto(GStrv) conditions = g_strsplit(range, ",", -1);

    for (char **condition = conditions; *condition; condition++)
        if (!meets(version, g_strstrip(*condition)))
            return false;
    return *conditions != NULL;
}

bool version_range_is_valid(const char *range)
{
    return version_in_range(NULL, range);
}
