/* is-xml, which is strict, and contains-xml, which asks only that tags pair up. */
#include "assertions/check.h"
#include "assertions/fields.h"
#include "assertions/types.h"

#include <expat.h>
#include <string.h>

#define BLANKS " \t\r\n"

/* An element is a map, from a child's name to the child or a list of them, with "@_NAME" for each attribute and
 * "#text" if it has text. Those are the words of promptfoo's paths. */
struct tag {
    char *name;
    struct value *element;
    unsigned first_child; /* while it is open: where its children start among the closed */
};

struct outline {
    GPtrArray *open;
    GPtrArray *closed; /* complete elements that are not yet inside another */
};

static void tag_free(void *data)
{
    struct tag *tag = data;

    g_free(tag->name);
    value_unref(tag->element);
    g_free(tag);
}

static void adopt(struct value *parent, const struct tag *child)
{
    const struct value *sibling = value_get(parent, child->name);

    if (value_is(sibling, VALUE_MAP)) {
        struct value *siblings = value_new_list();

        value_append(siblings, sibling);
        value_set_take(parent, child->name, siblings);
    }
    if (sibling)
        value_append(value_ensure(parent, child->name, VALUE_LIST), child->element);
    else
        value_set(parent, child->name, child->element);
}

static struct tag *innermost(const struct outline *outline)
{
    return outline->open->len ? outline->open->pdata[outline->open->len - 1] : NULL;
}

static void close_element(struct outline *outline)
{
    struct tag *tag = g_ptr_array_steal_index(outline->open, outline->open->len - 1);

    for (unsigned i = tag->first_child; i < outline->closed->len && outline->open->len < VALUE_DEPTH_MAX; i++)
        adopt(tag->element, outline->closed->pdata[i]);
    g_ptr_array_set_size(outline->closed, (int)tag->first_child);
    g_ptr_array_add(outline->closed, tag);
}

static size_t name_length(const char *at)
{
    bool starts_name = g_ascii_isalpha(*at) || *at == '_' || (unsigned char)*at >= 0x80;

    return starts_name ? strcspn(at, BLANKS "<>/=\"'") : 0;
}

/* Returns the end of the tag: its > if it has one. */
static const char *read_attributes(const char *at, struct value *element)
{
    while (*at && *at != '>' && *at != '<') {
        size_t length = name_length(at);
        const char *quote_end = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;

        if (length) {
            g_autofree char *key = g_strdup_printf("@_%.*s", (int)length, at);

            value_set_bool(element, key, true);
        }
        at = quote_end ? quote_end + 1 : at + MAX(length, 1);
    }
    return at;
}

static const char *read_start_tag(struct outline *outline, const char *at)
{
    size_t length = name_length(at);
    g_autoptr(Value) element = value_new_map();
    const char *end = length ? read_attributes(at + length, element) : at;

    if (!length || *end != '>')
        return end;
    struct tag *tag = g_new(struct tag, 1);
    *tag = (struct tag){g_strndup(at, length), g_steal_pointer(&element), outline->closed->len};
    g_ptr_array_add(outline->open, tag);
    if (end[-1] == '/')
        close_element(outline);
    return end + 1;
}

static const char *read_end_tag(struct outline *outline, const char *at)
{
    g_autofree char *name = g_strndup(at, name_length(at));
    const char *end = at + strlen(name) + strspn(at + strlen(name), BLANKS);

    if (*end != '>')
        return end;
    if (innermost(outline) && strcmp(innermost(outline)->name, name) == 0)
        close_element(outline);
    else
        g_ptr_array_set_size(outline->open, 0);
    return end + 1;
}

static const char *after(const char *at, const char *closer)
{
    const char *found = strstr(at, closer);

    return found ? found + strlen(closer) : at + strlen(at);
}

/* g_str_has_prefix() may measure the whole text. */
static bool starts_with(const char *at, const char *prefix)
{
    return strncmp(at, prefix, strlen(prefix)) == 0;
}

static const char *read_piece(struct outline *outline, const char *at)
{
    at += strspn(at, BLANKS);
    bool is_data = starts_with(at, "<![CDATA[");

    if (starts_with(at, "<!--"))
        return after(at, "-->");
    if (*at == '<' && !is_data)
        return at[1] == '/' ? read_end_tag(outline, at + 2) : read_start_tag(outline, at + 1);
    if (innermost(outline))
        value_set_bool(innermost(outline)->element, "#text", true);
    return is_data ? after(at, "]]>") : at + strcspn(at, "<");
}

static bool has_path(const struct tag *root, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    const struct value *at = g_strcmp0(steps[0], root->name) == 0 ? root->element : NULL;

    for (size_t i = 1; at && steps[i]; i++) {
        guint64 index;

        if (value_is(at, VALUE_LIST) && g_ascii_string_to_unsigned(steps[i], 10, 0, G_MAXUINT, &index, NULL))
            at = value_at(at, index);
        else
            at = value_get(at, steps[i]);
    }
    return at;
}

static struct value *required_paths(const struct stilltrue_check *check)
{
    return fields_of(value_is(check->value, VALUE_MAP) ? value_get(check->value, "requiredElements") : check->value);
}

static const struct value *missing_path(const struct tag *root, const struct value *paths)
{
    VALUE_EACH (path, paths)
        if (!has_path(root, value_string(path)))
            return path;
    return NULL;
}

static void check_elements(struct stilltrue_check *check)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func(tag_free);
    g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(tag_free);
    struct outline outline = {.open = open, .closed = roots};
    g_autoptr(Value) paths = required_paths(check);
    const struct value *text = check_text(check);
    const struct value *missing = NULL;

    for (const char *at = value_string(text), *end = at + value_string_length(text); at < end;)
        at = *at ? read_piece(&outline, at) : at + 1;
    for (unsigned i = 0; i < roots->len && (i == 0 || missing); i++)
        missing = missing_path(roots->pdata[i], paths);
    check_decide(check, roots->len && !missing, missing ? "have the XML element" : "have XML", missing);
}

static void on_doctype(void *parser, G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char *system,
                       G_GNUC_UNUSED const char *public, int has_declarations)
{
    /* promptfoo refuses these too, and so no entity is ever expanded. */
    if (has_declarations)
        XML_StopParser(parser, false);
}

static void check_is_xml(struct stilltrue_check *check)
{
    const struct value *text = check_text(check);
    XML_Parser parser = XML_ParserCreateNS("UTF-8", ' ');

    XML_UseParserAsHandlerArg(parser);
    XML_SetStartDoctypeDeclHandler(parser, on_doctype);
    if (XML_Parse(parser, value_string(text), (int)value_string_length(text), true) == XML_STATUS_OK)
        check_elements(check);
    else if (!check_passes(check, false))
        check_expected(check, "be XML, but line %lu has this fault: %s", XML_GetCurrentLineNumber(parser),
                       XML_GetErrorCode(parser) == XML_ERROR_ABORTED ? "declarations in its DOCTYPE"
                                                                     : XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
}

static void validate_paths(struct stilltrue_check *check)
{
    g_autoptr(Value) paths = required_paths(check);
    bool usable = !check->value || value_is(paths, VALUE_LIST);

    VALUE_EACH (path, paths)
        usable &= value_is(path, VALUE_STRING);
    if (!usable)
        check_error(check, "the value of '%s' must be paths such as a.b, or have them under 'requiredElements'",
                    check->assertion->type->name);
}

enum { PATHS = STILLTRUE_ABSENT | STILLTRUE_TEXT | STILLTRUE_LIST | STILLTRUE_MAP };

const struct stilltrue_assertion_type xml_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "is-xml",
        .summary = "the output is well-formed XML, with the elements that are named",
        .value_kinds = PATHS,
        .validate = validate_paths,
        .check = check_is_xml,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "contains-xml",
        .summary = "the output has an XML element in it, with the elements that are named",
        .value_kinds = PATHS,
        .validate = validate_paths,
        .check = check_elements,
    },
    {0},
};
