/* The filters and methods that work on text. */
#include "runner/promptfoo/template/template_run.h"

#include "core/json.h"
#include "core/regex.h"
#include "core/text.h"
#include "runner/promptfoo/template/coerce.h"

#include <math.h>
#include <string.h>

static struct value *finish(GString *text)
{
    struct value *result = value_new_bytes(text->str, text->len);

    g_string_free(text, true);
    return result;
}

static const char *end_of(const struct value *text)
{
    return value_string(text) + value_string_length(text);
}

/* The input of a filter that needs text. Nothing, and false, count as empty. */
static struct value *input_text(const struct template_call *call)
{
    if (value_is(call->input, VALUE_STRING))
        return value_ref(call->input);
    if (coerce_is_present(call->input) && (!value_is(call->input, VALUE_BOOL) || value_is_true(call->input)))
        rendering_fail(call->rendering, "'%s' needs text, not %s", call->name,
                       value_kind_name(value_kind(call->input)));
    return value_new_string("");
}

static double number_or(const struct value *argument, double otherwise)
{
    return coerce_truth(argument) ? coerce_number(argument) : otherwise;
}

static void append_spaces(const struct template_call *call, GString *out, double count)
{
    if (count > 0 && rendering_fits(call->rendering, (double)out->len + count))
        g_string_append_printf(out, "%*s", (int)ceil(count), "");
}

static void append_upper(GString *out, const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    g_autofree char *upper = g_utf8_strup(valid, -1);

    g_string_append(out, upper);
}

static struct value *upper(const struct template_call *call)
{
    g_autoptr(Value) text = input_text(call);
    GString *out = g_string_new(NULL);

    append_upper(out, value_string(text), value_string_length(text));
    return finish(out);
}

static struct value *lower(const struct template_call *call)
{
    g_autoptr(Value) text = input_text(call);

    return finish(text_lower(value_string(text), value_string_length(text)));
}

static struct value *capitalize(const struct template_call *call)
{
    g_autoptr(Value) text = lower(call);
    bool each_word = strcmp(call->name, "title") == 0;
    bool starts_word = true;
    GString *out = g_string_new(NULL);

    for (const char *cursor = value_string(text), *end = end_of(text); cursor < end;) {
        const char *start = cursor;
        gunichar character = text_next(&cursor, end);
        if (starts_word)
            append_upper(out, start, cursor - start);
        else
            g_string_append_len(out, start, cursor - start);
        starts_word = each_word && character == ' ';
    }
    return finish(out);
}

static struct value *trim(const struct template_call *call)
{
    if (!value_is(call->input, VALUE_STRING))
        return rendering_fail(call->rendering, "'trim' needs text, not %s", value_kind_name(value_kind(call->input)));
    const char *start = value_string(call->input);
    const char *end = end_of(call->input);

    if (strcmp(call->name, "trimEnd") != 0)
        start = coerce_skip_space(start, end);
    if (strcmp(call->name, "trimStart") != 0)
        end = coerce_skip_space_back(start, end);
    return value_new_bytes(start, end - start);
}

static struct value *center(const struct template_call *call)
{
    g_autoptr(Value) text = input_text(call);
    double spaces = number_or(call->arguments[0], 80) - (double)coerce_size(text);
    GString *out = g_string_new(NULL);

    append_spaces(call, out, spaces > 0 ? spaces / 2 - fmod(spaces, 2) : 0);
    coerce_append_text(out, text);
    append_spaces(call, out, spaces / 2);
    return finish(out);
}

static struct value *indent(const struct template_call *call)
{
    g_autoptr(Value) text = input_text(call);
    double width = number_or(call->arguments[0], 4);
    GString *out = g_string_new(NULL);

    if (value_string_length(text) && coerce_truth(call->arguments[1]))
        append_spaces(call, out, width);
    for (const char *c = value_string(text); c < end_of(text); c++) {
        g_string_append_c(out, *c);
        if (*c == '\n')
            append_spaces(call, out, width);
    }
    return finish(out);
}

static struct value *truncate_text(const struct template_call *call)
{
    g_autoptr(Value) text = input_text(call);
    double limit = number_or(call->arguments[0], 255);

    if ((double)coerce_size(text) <= limit)
        return value_ref(text);
    bool cuts_words = coerce_truth(call->arguments[1]);
    size_t kept = (size_t)fmax(limit, 0);
    g_autoptr(Value) with_next = coerce_substring(text, 0, kept + 1);
    g_autoptr(Value) exact = coerce_substring(text, 0, kept);
    const char *space = cuts_words ? NULL : strrchr(value_string(with_next), ' ');
    GString *out = g_string_new(NULL);

    if (space)
        g_string_append_len(out, value_string(with_next), space - value_string(with_next));
    else
        coerce_append_text(out, exact);
    if (coerce_is_present(call->arguments[2]))
        coerce_append_text(out, call->arguments[2]);
    else
        g_string_append(out, "...");
    return finish(out);
}

static struct value *as_text(const struct template_call *call)
{
    if (strcmp(call->name, "string") == 0 && !coerce_is_present(call->input))
        return rendering_fail(call->rendering, "'string' needs a value");
    return coerce_is_present(call->input) ? coerce_text(call->input) : value_new_string("");
}

static struct value *escape(const struct template_call *call)
{
    static const char special[] = "&\"'<>\\";
    static const char *const entities[] = {"&amp;", "&quot;", "&#39;", "&lt;", "&gt;", "&#92;"};
    g_autoptr(Value) text = as_text(call);
    GString *out = g_string_new(NULL);

    for (const char *c = value_string(text); c < end_of(text); c++) {
        const char *found = *c ? strchr(special, *c) : NULL;
        if (found)
            g_string_append(out, entities[found - special]);
        else
            g_string_append_c(out, *c);
    }
    return finish(out);
}

static void append_encoded(GString *out, const struct value *item)
{
    g_autoptr(Value) text = coerce_text(item);

    g_string_append_uri_escaped(out, value_string(text), "!*'()", false);
}

static struct value *urlencode(const struct template_call *call)
{
    GString *out = g_string_new(NULL);

    if (value_is(call->input, VALUE_STRING))
        append_encoded(out, call->input);
    VALUE_EACH (item, call->input) {
        const char *name = value_key_at(call->input, item_index);
        g_autoptr(Value) key = name ? value_new_string(name) : value_ref(value_at(item, 0));
        g_string_append(out, item_index ? "&" : "");
        append_encoded(out, key);
        g_string_append_c(out, '=');
        append_encoded(out, name ? item : value_at(item, 1));
    }
    return finish(out);
}

static struct value *wordcount(const struct template_call *call)
{
    g_autoptr(Value) text = input_text(call);
    bool in_word = false;
    double count = 0;

    for (const char *c = value_string(text); c < end_of(text); c++) {
        bool is_letter = g_ascii_isalnum(*c) || *c == '_';
        count += is_letter && !in_word;
        in_word = is_letter;
    }
    return count > 0 ? value_new_number(count) : value_new_null();
}

static struct value *replace_matches(const struct template_call *call, const struct value *text, const char *source,
                                     const char *flags, const char *replacement)
{
    enum { STEPS_A_COMPILATION = 200 };
    g_autoptr(GError) error = NULL;

    if (!text || !rendering_spend(call->rendering, STEPS_A_COMPILATION))
        return NULL;
    unsigned options = (strchr(flags, 'i') ? REGEX_IGNORE_CASE : 0) | (strchr(flags, 'm') ? REGEX_MULTILINE : 0);
    g_autoptr(Regex) regex = regex_new(source, strlen(source), options, &error);
    GString *out = regex ? regex_replace(regex, value_string(text), value_string_length(text), replacement,
                                         strchr(flags, 'g'), &error)
                         : NULL;
    return out ? finish(out) : rendering_fail(call->rendering, "%s", error->message);
}

static struct value *nl2br(const struct template_call *call)
{
    g_autoptr(Value) text = input_text(call);

    return replace_matches(call, text, "\\r?\\n", "g", "<br />\n");
}

static struct value *striptags(const struct template_call *call)
{
    static const char *const keeping_lines[][2] = {{"^ +| +$", ""}, {" +", " "}, {"\\r\\n", "\n"}, {"\\n{3,}", "\n\n"}};
    g_autoptr(Value) text = input_text(call);
    g_autoptr(Value) bare = replace_matches(call, text, "<!--[^]*?-->|</?[a-z][a-z0-9]*\\b[^>]*>", "gi", "");
    g_autoptr(Value) result = bare ? coerce_trim(value_string(bare), value_string_length(bare)) : NULL;

    if (!coerce_truth(call->arguments[0]))
        return replace_matches(call, result, "\\s+", "g", " ");
    for (size_t i = 0; i < G_N_ELEMENTS(keeping_lines); i++) {
        g_autoptr(Value) before = result;
        result = replace_matches(call, before, keeping_lines[i][0], "gm", keeping_lines[i][1]);
    }
    return g_steal_pointer(&result);
}

/* Replaces up to `limit` occurrences of the first argument, or all if that is negative. */
static struct value *replace_up_to(const struct template_call *call, double limit)
{
    g_autoptr(Value) text = coerce_text(call->input);
    g_autoptr(Value) old = coerce_text(call->arguments[0]);
    g_autoptr(Value) replacement = coerce_text(call->arguments[1]);

    if (call->has_regex)
        return replace_matches(call, text, value_string(value_at(call->arguments[0], 0)),
                               value_string(value_at(call->arguments[0], 1)), value_string(replacement));
    GString *out = g_string_new(NULL);
    const char *copied = value_string(text);
    const char *cursor = copied;
    const char *end = end_of(text);
    for (size_t count = 0; (limit < 0 || (double)count < limit) && rendering_fits(call->rendering, (double)out->len);
         count++) {
        const char *found = text_find(cursor, end - cursor, value_string(old), value_string_length(old));
        if (!found)
            break;
        g_string_append_len(out, copied, found - copied);
        coerce_append_text(out, replacement);
        cursor = copied = found + value_string_length(old);
        if (found == end)
            break;
        if (cursor == found)
            text_next(&cursor, end);
    }
    return finish(g_string_append_len(out, copied, end - copied));
}

static struct value *replace_filter(const struct template_call *call)
{
    if (!value_is(call->input, VALUE_STRING) && !value_is(call->input, VALUE_NUMBER))
        return value_ref(call->input);
    return replace_up_to(call, call->arguments[2] ? coerce_number(call->arguments[2]) : -1);
}

static struct value *replace_method(const struct template_call *call)
{
    return replace_up_to(call, strcmp(call->name, "replaceAll") == 0 ? -1 : 1);
}

static struct value *split(const struct template_call *call)
{
    g_autoptr(Value) separator = coerce_text(call->arguments[0]);
    double limit = call->arguments[1] ? coerce_number(call->arguments[1]) : INFINITY;
    const char *cursor = value_string(call->input);
    const char *end = end_of(call->input);

    if (value_string_length(separator) == 0)
        return template_items(call->rendering, call->input);
    struct value *parts = value_new_list();
    while (cursor && (double)value_count(parts) < limit && rendering_spend(call->rendering, 2)) {
        const char *found = text_find(cursor, end - cursor, value_string(separator), value_string_length(separator));
        value_append_take(parts, value_new_bytes(cursor, (found ? found : end) - cursor));
        cursor = found ? found + value_string_length(separator) : NULL;
    }
    return parts;
}

static struct value *search(const struct template_call *call)
{
    g_autoptr(Value) part = coerce_text(call->arguments[0]);
    const char *text = value_string(call->input);
    size_t length = value_string_length(call->input);
    size_t part_length = value_string_length(part);
    size_t skipped = strcmp(call->name, "endsWith") == 0 && part_length < length ? length - part_length : 0;
    const char *found = text_find(text + skipped, length - skipped, value_string(part), part_length);

    if (call->count > 1)
        return rendering_fail(call->rendering, "a second argument of '%s' is not supported", call->name);
    if (strcmp(call->name, "indexOf") == 0)
        return value_new_number(found ? (double)coerce_length(text, found - text) : -1);
    return value_new_bool(strcmp(call->name, "startsWith") == 0 ? found == text : found != NULL);
}

static struct value *slice(const struct template_call *call)
{
    size_t length = coerce_size(call->input);

    return coerce_substring(call->input, template_position(call->arguments[0], length, 0),
                            template_position(call->arguments[1], length, length));
}

static struct value *substring(const struct template_call *call)
{
    size_t length = coerce_size(call->input);
    size_t from = coerce_number(call->arguments[0]) < 0 ? 0 : template_position(call->arguments[0], length, 0);
    size_t to = coerce_number(call->arguments[1]) < 0 ? 0 : template_position(call->arguments[1], length, length);

    return coerce_substring(call->input, MIN(from, to), MAX(from, to));
}

static struct value *repeat(const struct template_call *call)
{
    double times = value_string_length(call->input) ? floor(coerce_number(call->arguments[0])) : 0;

    if (!rendering_fits(call->rendering, times * (double)value_string_length(call->input)))
        return NULL;
    GString *out = g_string_new(NULL);
    for (size_t i = 0; (double)i < times; i++)
        coerce_append_text(out, call->input);
    return finish(out);
}

static struct value *load(const struct template_call *call)
{
    g_autoptr(Value) text = coerce_text(call->input);
    g_autoptr(GError) error = NULL;
    struct value *loaded = json_parse(value_string(text), value_string_length(text), &error);

    return loaded ? loaded : rendering_fail(call->rendering, "'load' needs JSON: %s", error->message);
}

static struct value *dump(const struct template_call *call)
{
    enum { INDENT_MAX = 10 };
    const struct value *spacing = call->arguments[0];
    g_autoptr(GString) step = g_string_new(value_string(spacing));

    if (!call->input)
        return NULL;
    append_spaces(call, step, fmin(floor(value_number(spacing)), INDENT_MAX));
    g_string_truncate(step, INDENT_MAX);
    g_autofree char *json = coerce_json(call->input, step->len ? JSON_PRETTY : JSON_COMPACT);
    GString *out = g_string_new(NULL);
    for (const char *c = json; *c;) {
        g_string_append_c(out, *c);
        if (*c++ == '\n')
            for (; *c == ' '; c += 2)
                g_string_append(out, step->str);
    }
    return finish(out);
}

const struct template_function text_filters[] = {
    {"capitalize", capitalize},
    {"center", center},
    {"dump", dump},
    {"e", escape},
    {"escape", escape},
    {"forceescape", escape},
    {"indent", indent},
    {"load", load},
    {"lower", lower},
    {"nl2br", nl2br},
    {"replace", replace_filter},
    {"safe", as_text},
    {"string", as_text},
    {"striptags", striptags},
    {"title", capitalize},
    {"trim", trim},
    {"truncate", truncate_text},
    {"upper", upper},
    {"urlencode", urlencode},
    {"wordcount", wordcount},
    {0},
};

const struct template_function text_methods[] = {
    {"endsWith", search},
    {"includes", search},
    {"indexOf", search},
    {"repeat", repeat},
    {"replace", replace_method},
    {"replaceAll", replace_method},
    {"slice", slice},
    {"split", split},
    {"startsWith", search},
    {"substring", substring},
    {"toLowerCase", lower},
    {"toUpperCase", upper},
    {"trim", trim},
    {"trimEnd", trim},
    {"trimStart", trim},
    {0},
};
