#include "core/regex.h"

#include "core/regex_syntax.h"
#include "core/text.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 16
#include <pcre2.h>

G_DEFINE_QUARK(stilltrue_regex_error, regex_error)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcre2_match_data_16, pcre2_match_data_free_16)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcre2_match_context_16, pcre2_match_context_free_16)

/* PCRE2 cannot look behind by a varying length. Each such body is first run over the whole text by itself, ending in
 * callout 0, which marks the position and backtracks. In the pattern proper a callout then looks the mark up. */
struct regex {
    GPtrArray *codes; /* the lookbehinds, then the pattern */
};

struct marks {
    bool *ends; /* a row of positions for each lookbehind */
    size_t row_length;
    size_t current_row;
};

static char *describe(int code)
{
    PCRE2_UCHAR message[256] = {0};

    pcre2_get_error_message(code, message, G_N_ELEMENTS(message));
    return g_utf16_to_utf8(message, -1, NULL, NULL, NULL);
}

/* Returns 0, or PCRE2's error code. */
static int add_code(struct regex *regex, const char *pattern, uint32_t options)
{
    size_t count;
    g_autofree guint16 *units = text_utf16(pattern, strlen(pattern), &count);
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile(units, count, options | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF,
                                     &problem, &offset, NULL);

    if (!code)
        return problem;
    g_ptr_array_add(regex->codes, code);
    return 0;
}

static int add_codes_with_marks(struct regex *regex, const GPtrArray *lookbehinds, const char *pattern,
                                uint32_t options)
{
    options |= PCRE2_NO_AUTO_POSSESS | PCRE2_NO_DOTSTAR_ANCHOR;
    for (unsigned i = 0; i < lookbehinds->len; i++) {
        g_autofree char *marking = g_strconcat(lookbehinds->pdata[i], "(?C0)", NULL);
        int problem = add_code(regex, marking, options);

        if (problem)
            return problem;
    }
    return add_code(regex, pattern, options);
}

struct regex *regex_new(const char *pattern, size_t length, enum regex_mode mode, GError **error)
{
    uint32_t options = mode == REGEX_UNICODE ? PCRE2_UTF : 0;
    g_autofree char *translated = regex_translate(pattern, length, mode, NULL, error);

    if (!translated)
        return NULL;
    g_autoptr(Regex) regex = g_new(struct regex, 1);
    regex->codes = g_ptr_array_new_with_free_func((GDestroyNotify)pcre2_code_free);
    int problem = add_code(regex, translated, options);
    if (problem && strstr(translated, "(?<")) {
        g_autoptr(GPtrArray) lookbehinds = g_ptr_array_new_with_free_func(g_free);
        g_autofree char *split = regex_translate(pattern, length, mode, lookbehinds, error);

        if (!split)
            return NULL;
        problem = add_codes_with_marks(regex, lookbehinds, split, options);
    }
    if (!problem)
        return g_steal_pointer(&regex);
    g_autofree char *why = describe(problem);
    g_set_error_literal(error, REGEX_ERROR, REGEX_ERROR_UNSUPPORTED, why);
    return NULL;
}

void regex_free(struct regex *regex)
{
    if (!regex)
        return;
    g_ptr_array_unref(regex->codes);
    g_free(regex);
}

/* Returns 0 to go on matching, and 1 to backtrack. */
static int on_callout(pcre2_callout_block *block, void *data)
{
    struct marks *marks = data;

    if (block->callout_number)
        return !marks->ends[(block->callout_number - 1) * marks->row_length + block->current_position];
    marks->ends[marks->current_row * marks->row_length + block->current_position] = true;
    return 1;
}

bool regex_test(const struct regex *regex, const char *text, size_t length, bool *found, GError **error)
{
    size_t count;
    g_autofree guint16 *units = text_utf16(text, length, &count);
    g_autofree bool *ends = g_new0(bool, (regex->codes->len - 1) * (count + 1));
    struct marks marks = {.ends = ends, .row_length = count + 1};
    g_autoptr(pcre2_match_data_16) match = pcre2_match_data_create(1, NULL);
    g_autoptr(pcre2_match_context_16) context = pcre2_match_context_create(NULL);

    pcre2_set_match_limit(context, REGEX_STEPS_MAX);
    pcre2_set_heap_limit(context, REGEX_MEMORY_KIB_MAX);
    pcre2_set_callout(context, on_callout, &marks);
    for (; marks.current_row < regex->codes->len; marks.current_row++) {
        int result = pcre2_match(regex->codes->pdata[marks.current_row], units, count, 0, 0, match, context);

        if (result < PCRE2_ERROR_NOMATCH) {
            g_autofree char *why = describe(result);

            return fail(error, "the regular expression gave up on this text: %s", why);
        }
        *found = result >= 0;
    }
    return true;
}
