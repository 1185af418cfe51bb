#include "core/regex.h"

#include "core/regex_syntax.h"
#include "core/text.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 16
#include <pcre2.h>

G_DEFINE_QUARK(stilltrue_regex_error, regex_error)

/* PCRE2 cannot look behind by a varying length. Each such body is first run over the whole text by itself, ending in
 * callout 0, which marks the position and backtracks. In the pattern proper a callout then looks the mark up. */
struct regex {
    GPtrArray *codes; /* the lookbehinds, then the pattern */
};

/* One text being searched. */
typedef struct search {
    const pcre2_code *code;
    guint16 *units;
    size_t count;
    bool *marks; /* a row of positions for each lookbehind */
    size_t row;  /* being marked */
    pcre2_match_data *match;
    pcre2_match_context *context;
} Search;

static char *describe(int code)
{
    PCRE2_UCHAR message[256] = {0};

    if (code == PCRE2_ERROR_MATCHLIMIT)
        return g_strdup_printf("it takes more than the limit of %d steps", REGEX_STEPS_MAX);
    if (code == PCRE2_ERROR_HEAPLIMIT)
        return g_strdup_printf("it takes more than the limit of %d MiB", REGEX_MEMORY_KIB_MAX >> 10);
    if (code == PCRE2_ERROR_QUANTIFIER_TOO_BIG)
        return g_strdup("a count in {} is above the limit of 65535");
    pcre2_get_error_message(code, message, G_N_ELEMENTS(message));
    return g_utf16_to_utf8(message, -1, NULL, NULL, NULL);
}

/* Returns 0, or PCRE2's error code. */
static int add_code(struct regex *regex, const char *pattern, uint32_t options)
{
    /* PCRE2 counts steps afresh at each start, and only those that it may undo. Moving the start inside the pattern,
     * with no repeat made possessive, has one limit cover the whole search. */
    g_autofree char *whole = g_strconcat("(?s).*?\\K(?:", pattern, ")", NULL);
    size_t count;
    g_autofree guint16 *units = text_utf16(whole, strlen(whole), &count);
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile(units, count, options | PCRE2_ANCHORED | PCRE2_NO_AUTO_POSSESS | PCRE2_MATCH_UNSET_BACKREF,
                      &problem, &offset, NULL);

    if (!code)
        return problem;
    g_ptr_array_add(regex->codes, code);
    return 0;
}

struct regex *regex_new(const char *pattern, size_t length, unsigned flags, GError **error)
{
    uint32_t options =
        (flags & REGEX_UNICODE ? PCRE2_UTF : 0) | (flags & REGEX_IGNORE_CASE ? PCRE2_CASELESS | PCRE2_UCP : 0);
    g_autofree char *translated = regex_translate(pattern, length, flags, NULL, error);

    if (!translated)
        return NULL;
    g_autoptr(Regex) regex = g_new(struct regex, 1);
    regex->codes = g_ptr_array_new_with_free_func((GDestroyNotify)pcre2_code_free);
    int problem = add_code(regex, translated, options);
    if (problem && strstr(translated, "(?<")) {
        g_autoptr(GPtrArray) lookbehinds = g_ptr_array_new_with_free_func(g_free);
        g_autofree char *split = regex_translate(pattern, length, flags, lookbehinds, error);

        if (!split)
            return NULL;
        problem = 0;
        for (unsigned i = 0; !problem && i < lookbehinds->len; i++) {
            g_autofree char *marking = g_strconcat(lookbehinds->pdata[i], "(?C0)", NULL);
            problem = add_code(regex, marking, options);
        }
        problem = problem ? problem : add_code(regex, split, options);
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
    struct search *search = data;
    size_t row = block->callout_number ? block->callout_number - 1 : search->row;
    bool *mark = &search->marks[row * (search->count + 1) + block->current_position];

    if (block->callout_number)
        return !*mark;
    *mark = true;
    return 1;
}

static bool search_from(struct search *search, size_t start, bool *found, GError **error)
{
    int result = pcre2_match(search->code, search->units, search->count, start, PCRE2_NO_UTF_CHECK, search->match,
                             search->context);

    *found = result >= 0;
    if (result >= PCRE2_ERROR_NOMATCH)
        return true;
    g_autofree char *why = describe(result);
    return fail(error, "the regular expression gave up on this text: %s", why);
}

static bool search_init(struct search *search, const struct regex *regex, const char *text, size_t length,
                        GError **error)
{
    size_t lookbehinds = regex->codes->len - 1;
    bool found;

    search->units = text_utf16(text, length, &search->count);
    search->marks = g_new0(bool, lookbehinds *(search->count + 1));
    search->match = pcre2_match_data_create_from_pattern(regex->codes->pdata[lookbehinds], NULL);
    search->context = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(search->context, REGEX_STEPS_MAX);
    pcre2_set_heap_limit(search->context, REGEX_MEMORY_KIB_MAX);
    pcre2_set_callout(search->context, on_callout, search);
    for (search->row = 0; search->row < lookbehinds; search->row++) {
        search->code = regex->codes->pdata[search->row];
        if (!search_from(search, 0, &found, error))
            return false;
    }
    search->code = regex->codes->pdata[lookbehinds];
    return true;
}

static void search_clear(struct search *search)
{
    g_free(search->units);
    g_free(search->marks);
    pcre2_match_data_free(search->match);
    pcre2_match_context_free(search->context);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

bool regex_test(const struct regex *regex, const char *text, size_t length, bool *found, GError **error)
{
    g_auto(Search) search = {0};

    return search_init(&search, regex, text, length, error) && search_from(&search, 0, found, error);
}

static bool starts_pair(const struct search *search, size_t position, size_t end)
{
    return position + 1 < end && search->units[position] >> 10 == 0xD800 >> 10;
}

static void append_units(GString *out, const struct search *search, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++) {
        gunichar code = search->units[i];

        if (starts_pair(search, i, end))
            code = 0x10000 + ((code & 0x3FF) << 10) + (search->units[++i] & 0x3FF);
        g_string_append_unichar(out, g_unichar_validate(code) ? code : 0xFFFD);
    }
}

static void append_replacement(GString *out, const struct search *search, const char *replacement)
{
    const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(search->match);
    int groups = (int)pcre2_get_ovector_count(search->match);

    for (const char *at = replacement; *at; at++) {
        int group = at[1] == '&' ? 0 : g_ascii_digit_value(at[1]);

        if (*at == '$' && at[1] != '0' && group >= 0 && group < groups) {
            append_units(out, search, spans[2 * group], spans[2 * group + 1]);
            at++;
        } else {
            at += at[0] == '$' && at[1] == '$';
            g_string_append_c(out, *at);
        }
    }
}

GString *regex_replace(const struct regex *regex, const char *text, size_t length, const char *replacement, bool global,
                       GError **error)
{
    g_auto(Search) search = {0};
    g_autoptr(GString) out = g_string_new(NULL);
    size_t copied = 0;
    size_t next = 0;
    bool found;

    if (!search_init(&search, regex, text, length, error))
        return NULL;
    do {
        if (!search_from(&search, next, &found, error))
            return NULL;
        if (!found)
            break;
        const PCRE2_SIZE *span = pcre2_get_ovector_pointer(search.match);
        append_units(out, &search, copied, span[0]);
        append_replacement(out, &search, replacement);
        next = copied = span[1];
        if (span[0] == span[1])
            next += starts_pair(&search, next, search.count) ? 2 : 1;
    } while (global && next <= search.count);
    append_units(out, &search, copied, search.count);
    return g_steal_pointer(&out);
}
