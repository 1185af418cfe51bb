#include "runner/versions/observation.h"

#include "core/phrase.h"
#include "runner/versions/text_change.h"

#include <string.h>

#define ENVIRONMENT "<environment>"

struct rewrite {
    const char *sign; /* in every text that the pattern matches, and cheaper to look for */
    const char *pattern;
    const char *replacement;
};

static const struct rewrite rewrites[] = {
    {"127.0.0.1:", "(http://)?127\\.0\\.0\\.1:\\d+/t/[0-9a-f]{32}", "<gateway>"},
    /* An upgrade moves every line of a library, and may rename every private function. */
    {ENVIRONMENT, "(?m)^( *(?:\\| )?)  File \"" ENVIRONMENT "[^\"\n]*\", line \\d+.*\n(\\1    .*\n)*", ""},
    {ENVIRONMENT, "(" ENVIRONMENT "\\S*\\.py):\\d+", "\\1"},
    {},
};

static const struct rewrite printed_rewrites[] = {
    {"\x1b[", "\\e\\[[0-9;?]*[a-zA-Z]", ""},
    {"\r", "(?m)^[^\n]*\r(?=[^\n])|\r", ""},
    {"%|", "(?m)[^\n]*\\d%\\|[^\n]*\\[\\d+:\\d\\d<[^\n\\]]*\\] *\n?", ""},
    {},
};

static void rewrite(GString *text, const struct rewrite *rules)
{
    for (; rules->sign; rules++) {
        if (!strstr(text->str, rules->sign))
            continue;
        g_autoptr(GRegex) regex = g_regex_new(rules->pattern, G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
        g_autofree char *result = g_regex_replace(regex, text->str, text->len, 0, rules->replacement, 0, NULL);
        if (result)
            g_string_assign(text, result);
    }
}

/* Valid UTF-8 with no NUL, and nothing that tells two texts apart is lost. */
static GString *legible(const struct value *text)
{
    GString *out = g_string_sized_new(value_string_length(text));
    const char *end = value_string(text) + value_string_length(text);

    for (const char *start = value_string(text), *bad; start < end; start = bad + 1) {
        g_utf8_validate_len(start, end - start, &bad);
        g_string_append_len(out, start, bad - start);
        if (bad < end)
            g_string_append_printf(out, "\\x%02x", (unsigned char)*bad);
    }
    return out;
}

static void rename_folders(GString *text, const struct value *folders)
{
    g_autoptr(Value) left = value_copy(folders);

    /* The longest first, since one may hold another. */
    for (const struct value *longest = NULL;; longest = NULL) {
        size_t index = 0;
        VALUE_EACH (folder, left)
            if (value_string_length(folder) > MAX(1, value_string_length(longest)))
                longest = folder, index = folder_index;
        if (!longest)
            return;
        g_string_replace(text, value_string(longest), ENVIRONMENT, 0);
        value_replace_take(left, index, NULL);
    }
}

static struct value *steady_text(const struct value *text, void *folders, GError **)
{
    g_autoptr(GString) steady = legible(text);

    if (strchr(steady->str, '/'))
        rename_folders(steady, folders);
    rewrite(steady, rewrites);
    return value_new_bytes(steady->str, steady->len);
}

static struct value *as_shown(const struct value *printed)
{
    g_autoptr(GString) shown = legible(printed);

    rewrite(shown, printed_rewrites);
    return value_new_bytes(shown->str, shown->len);
}

static struct value *describe_exception(const struct value *raised)
{
    const char *message = text_of(raised, "message");

    return value_new_format("%s%s%s", text_of(raised, "type"), *message ? ": " : "", message);
}

struct value *observation_new(const struct value *evidence, const struct value *folders)
{
    g_autoptr(Value) seen = value_pick(evidence, (const char *[]){"exit", "output", NULL});
    const struct value *raised = value_get(evidence, "raised");
    struct value *at = value_ensure(seen, "at", VALUE_MAP);
    struct value *calls = value_ensure(seen, "calls", VALUE_LIST);

    for (const char *const *stream = (const char *[]){"stdout", "stderr", NULL}; *stream; stream++)
        if (value_string(value_get(evidence, *stream)))
            value_set_take(seen, *stream, as_shown(value_get(evidence, *stream)));
    if (value_is(raised, VALUE_MAP)) {
        value_set_take(seen, "raised", describe_exception(raised));
        value_set(at, "raised", value_get(raised, "at"));
    }
    VALUE_EACH (call, value_get(evidence, "calls")) {
        struct value *request = value_append_take(calls, value_new_map());

        value_set(request, "endpoint", value_get(call, "path"));
        value_merge(request, value_get(call, "request"));
        value_append(value_ensure(at, "calls", VALUE_LIST), value_get(call, "at"));
    }
    VALUE_EACH (host, value_get(evidence, "refused"))
        value_set(value_ensure(seen, "refused", VALUE_MAP), value_string(host), host);
    VALUE_EACH (warning, value_get(evidence, "warnings")) {
        g_autoptr(Value) described = describe_exception(warning);
        g_autoptr(Value) text = steady_text(described, (void *)folders, NULL);
        g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT, text_shape(value_string(text)));
        const char *alike = value_get_string(value_get(seen, "warnings"), key);

        if (alike && strstr(alike, value_string(text)))
            continue;
        value_set_take(value_ensure(seen, "warnings", VALUE_MAP), key,
                       alike ? value_new_format("%s\n%s", alike, value_string(text)) : value_ref(text));
        value_set(value_ensure(at, "warnings", VALUE_MAP), key, value_get(warning, "at"));
    }
    return value_map_texts(seen, steady_text, (void *)folders, NULL);
}

bool observation_failed(const struct value *observation)
{
    const struct value *exit = value_get(observation, "exit");

    return value_get(observation, "raised") || value_string(exit) || value_number(exit) != 0;
}
