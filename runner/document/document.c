#include "runner/document/document.h"

#include "core/file.h"
#include "core/text.h"

#include <string.h>

enum { HEADING_BYTES_MAX = 300, CODE_INDENT = 4 };

struct entry {
    struct document_entry public;
    GString *words;    /* made on first use */
    GArray *line_ends; /* size_t: the length of `words` after each line */
};

struct document {
    char *path;
    char *title;
    struct value *headings;
    GString *bytes;
    GString *text;
    GArray *lines;      /* struct markup_line */
    GPtrArray *entries; /* struct entry */
    GHashTable *by_id;
    struct span tested_against;
    bool has_unknown_entry;
};

static const struct markup_line *line_at(const struct document *document, size_t index)
{
    return &g_array_index(document->lines, struct markup_line, index);
}

static const struct markup_line *heading_of(const struct document *document, const struct document_entry *entry)
{
    return line_at(document, entry->line - 1);
}

static void entry_free(void *data)
{
    struct entry *entry = data;

    g_free(entry->public.id);
    g_free(entry->public.title);
    g_free(entry->public.digest);
    if (entry->words) {
        g_string_free(entry->words, true);
        g_array_unref(entry->line_ends);
    }
    g_free(entry);
}

/* Starts the entry `id` at a line. A bare line gives way to a heading: it is a table of contents, or a reference. */
static bool start_entry(struct document *document, const char *id, size_t index, size_t title_start, GError **error)
{
    const struct markup_line *line = line_at(document, index);
    struct document_entry *entry = g_hash_table_lookup(document->by_id, id);

    if (entry && heading_of(document, entry)->level && !line->level)
        return true;
    if (entry) {
        fail_at(error, (struct place){g_intern_string(document->path), index + 1, 1},
                "%s is here a second time; it first starts on line %u", id, entry->line);
        return fail_hint(error, "give each entry a number of its own");
    }
    entry = g_malloc0(sizeof(struct entry));
    entry->id = g_strdup(id);
    entry->title = markup_plain(document->text->str + title_start, line->content.end - title_start);
    entry->line = index + 1;
    g_ptr_array_add(document->entries, entry);
    g_hash_table_insert(document->by_id, entry->id, entry);
    return true;
}

static bool may_start_entry(const struct markup_line *line)
{
    return !line->literal && !line->filler && (line->level || line->content.start - line->text.start < CODE_INDENT);
}

static bool find_numbered(struct document *document, bool headings, GError **error)
{
    g_autoptr(GRegex) pattern =
        g_regex_new(headings ? "^[*_`]*KB ?(\\d+[a-z]?)[*_`]*(?:(?: |\u00a0)?(?::|\\.(?!\\d)|- |–|—)|$)"
                             : "^[*_]*KB ?(\\d+[a-z]?)[*_]*(?: |\u00a0)?:",
                    G_REGEX_RAW, 0, NULL);

    for (size_t i = 0; i < document->lines->len; i++) {
        const struct markup_line *line = line_at(document, i);
        const char *content = document->text->str + line->content.start;
        g_autoptr(GMatchInfo) match = NULL;
        int end;

        if (!may_start_entry(line) || (line->level > 0) != headings || content[strspn(content, "*_`")] != 'K' ||
            !g_regex_match_full(pattern, content, line->content.end - line->content.start, 0, 0, &match, NULL))
            continue;
        g_autofree char *number = g_match_info_fetch(match, 1);
        g_autofree char *id = g_strconcat("KB", number, NULL);
        g_match_info_fetch_pos(match, 0, NULL, &end);
        if (!start_entry(document, id, i, line->content.start + end, error))
            return false;
    }
    return true;
}

/* Maps the words of each line that could be an unnumbered entry's heading to its number. The first heading wins, or
 * else the first bare line. */
static GHashTable *possible_headings(const struct document *document)
{
    GHashTable *found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < document->lines->len; i++) {
        const struct markup_line *line = line_at(document, i);
        const char *content = document->text->str + line->content.start;
        size_t length = line->content.end - line->content.start;
        bool listed = !line->level && length > 1 && !g_ascii_isalnum(content[0]) && content[1] == ' ';

        if (!may_start_entry(line) || length > HEADING_BYTES_MAX || listed)
            continue;
        g_autoptr(GString) words = g_string_new(NULL);
        markup_append_words(words, content, length);
        size_t previous = GPOINTER_TO_SIZE(g_hash_table_lookup(found, words->str));
        if (!previous || (line->level && !line_at(document, previous - 1)->level))
            g_hash_table_insert(found, g_strdup(words->str), GSIZE_TO_POINTER(i + 1));
    }
    return found;
}

static bool find_unnumbered(struct document *document, const struct value *headings, GError **error)
{
    g_autoptr(GHashTable) lines = NULL;

    VALUE_EACH (heading, headings) {
        const char *id = value_key_at(headings, heading_index);

        if (!value_string(heading) || document_find(document, id))
            continue;
        if (!lines)
            lines = possible_headings(document);
        g_autofree char *words = markup_words(value_string(heading), value_string_length(heading));
        size_t line = GPOINTER_TO_SIZE(g_hash_table_lookup(lines, words));
        if (line && !start_entry(document, id, line - 1, line_at(document, line - 1)->content.start, error))
            return false;
    }
    return true;
}

static int compare_lines(const void *a, const void *b)
{
    return (int)(*(struct document_entry *const *)a)->line - (int)(*(struct document_entry *const *)b)->line;
}

static bool ends_entry(const struct markup_line *line, const struct markup_line *heading)
{
    /* A rule right below the last line of an entry is more often a divider than an underline. */
    if (!line->level || (line->underlined && !heading->underlined))
        return false;
    /* Plain text has no code fences, so there a single # starts a Python comment. */
    return heading->level ? line->level <= heading->level : line->level > 1;
}

static size_t paragraph_end(const struct document *document, size_t index, size_t limit)
{
    while (index < limit && !line_at(document, index)->filler)
        index++;
    return index;
}

/* The index of the line after the entry, which is `limit` at most. */
static size_t find_end(const struct document *document, const struct field_finder *finder,
                       const struct document_entry *entry, size_t limit)
{
    const struct markup_line *heading = heading_of(document, entry);
    size_t end = entry->line;

    while (end < limit && !ends_entry(line_at(document, end), heading))
        end++;
    if (heading->level)
        return end;

    /* Nothing marks a heading in plain text, but a second date shows that another section has begun. */
    size_t last = line_at(document, end - 1)->text.end;
    struct field date = field_finder_next_date(finder, (struct span){heading->text.start, last});
    if (date.present && field_finder_next_date(finder, (struct span){date.whole.end, last}).present)
        return paragraph_end(document, markup_line_at(document->lines, date.whole.end), end);
    return end;
}

/* The entry's text from its id on, with spaces in place of its stamps. */
static char *unstamped_text(const struct document *document, const struct document_entry *entry)
{
    size_t start = heading_of(document, entry)->content.start;
    char *text = g_strndup(document->text->str + start, entry->text.end - start);
    const struct span stamps[] = {entry->fields.date.whole, entry->fields.verdict.whole};

    for (size_t i = 0; i < G_N_ELEMENTS(stamps); i++)
        for (size_t offset = stamps[i].start; offset < stamps[i].end; offset++)
            text[offset - start] = text[offset - start] == '\n' ? '\n' : ' ';
    return text;
}

static bool touches(struct field field, struct span line)
{
    return field.present && field.whole.start <= line.end && field.whole.end >= line.start;
}

/* A stamp brings separators with it. */
static void append_without_separators(GString *kept, const char *text, const char *end)
{
    while (text < end) {
        gunichar code = text_next(&text, end);

        if (!g_unichar_isspace(code) && !g_utf8_strchr("|;·•", -1, code))
            g_string_append_unichar(kept, code);
    }
}

static char *digest_entry(const struct document *document, const struct document_entry *entry)
{
    g_autofree char *text = unstamped_text(document, entry);
    g_autoptr(GString) kept = g_string_sized_new(entry->text.end - entry->text.start);
    size_t origin = heading_of(document, entry)->content.start;
    size_t last = markup_line_at(document->lines, entry->text.end);

    for (size_t i = entry->line - 1; i <= last; i++) {
        const struct markup_line *line = line_at(document, i);
        size_t start = MAX(line->text.start, origin);
        size_t before = kept->len;

        if (touches(entry->fields.date, line->text) || touches(entry->fields.verdict, line->text))
            append_without_separators(kept, text + start - origin, text + line->content.end - origin);
        else if (!line->filler)
            g_string_append_len(kept, text + start - origin, line->content.end - start);
        if (kept->len > before)
            g_string_append_c(kept, '\n');
    }
    return text_digest(kept->str, kept->len);
}

static void read_entry(struct document *document, const struct field_finder *finder, struct document_entry *entry,
                       size_t limit)
{
    const struct markup_line *heading = heading_of(document, entry);
    size_t end = find_end(document, finder, entry, limit);

    while (end > entry->line + heading->underlined && line_at(document, end - 1)->filler)
        end--;
    entry->text = (struct span){heading->text.start, line_at(document, end - 1)->text.end};
    entry->fields = field_finder_read(finder, (struct span){heading->content.start, entry->text.end});
    entry->digest = digest_entry(document, entry);

    struct span rest = {entry->text.end, line_at(document, limit - 1)->text.end};
    document->has_unknown_entry |= rest.start < rest.end && field_finder_next_date(finder, rest).present;
}

static void read_header(struct document *document, const struct field_finder *finder)
{
    const struct document_entry *first = document_entry_at(document, 0);
    struct field tested = field_finder_tested_against(finder, (struct span){0, first->text.start});
    struct span title = {0};

    for (size_t i = first->line - 1; i-- > 0;)
        if (!line_at(document, i)->literal && !line_at(document, i)->filler)
            title = line_at(document, i)->content;
    if (touches(tested, title))
        title.end = tested.whole.start;
    document->tested_against = tested.value;
    document->title = markup_plain(document->text->str + title.start, title.end - title.start);
}

static bool read_entries(struct document *document, const struct value *headings, GError **error)
{
    if (!find_numbered(document, true, error) || !find_numbered(document, false, error) ||
        !find_unnumbered(document, headings, error))
        return false;
    if (document->entries->len == 0) {
        fail(error, "%s has no entries", document->path);
        return fail_hint(error, "an entry starts at a line such as '## KB1: What it is about'");
    }
    g_ptr_array_sort(document->entries, compare_lines);

    g_autoptr(FieldFinder) finder = field_finder_new(document->text, document->lines);
    for (size_t i = 0; i < document->entries->len; i++) {
        struct document_entry *entry = document->entries->pdata[i];
        const struct document_entry *next = document_entry_at(document, i + 1);

        if (next && next->line == entry->line)
            return fail_at(error, (struct place){g_intern_string(document->path), entry->line, 1},
                           "this is the heading of both %s and %s", entry->id, next->id);
        read_entry(document, finder, entry, next ? next->line - 1 : document->lines->len);
    }
    read_header(document, finder);
    return true;
}

static struct document *parse_take(GString *bytes, const char *path, const struct value *headings, GError **error)
{
    g_autoptr(Document) document = g_new0(struct document, 1);

    document->path = g_strdup(path);
    document->headings = value_ref(headings);
    document->entries = g_ptr_array_new_with_free_func(entry_free);
    document->by_id = g_hash_table_new(g_str_hash, g_str_equal);
    document->bytes = bytes;
    document->text = file_decode_take(g_string_new_len(bytes->str, bytes->len), path, error);
    if (document->text)
        document->lines = markup_lines(document->text, path, error);
    return document->lines && read_entries(document, headings, error) ? g_steal_pointer(&document) : NULL;
}

struct document *document_load(const char *path, const struct value *headings, GError **error)
{
    GString *bytes = file_read(path, error);

    return bytes ? parse_take(bytes, path, headings, error) : NULL;
}

struct document *document_with_bytes(const struct document *document, const GString *bytes)
{
    return parse_take(g_string_new_len(bytes->str, bytes->len), document->path, document->headings, NULL);
}

void document_free(struct document *document)
{
    if (!document)
        return;
    g_string_free(document->bytes, true);
    if (document->text)
        g_string_free(document->text, true);
    g_clear_pointer(&document->lines, g_array_unref);
    g_hash_table_unref(document->by_id);
    g_ptr_array_unref(document->entries);
    value_unref(document->headings);
    g_free(document->path);
    g_free(document->title);
    g_free(document);
}

const char *document_path(const struct document *document)
{
    return document->path;
}

const char *document_title(const struct document *document)
{
    return document->title;
}

const struct document_entry *document_entry_at(const struct document *document, size_t index)
{
    return index < document->entries->len ? document->entries->pdata[index] : NULL;
}

const struct document_entry *document_find(const struct document *document, const char *id)
{
    return id ? g_hash_table_lookup(document->by_id, id) : NULL;
}

static void index_words(const struct document *document, struct entry *entry)
{
    g_autofree char *text = unstamped_text(document, &entry->public);

    entry->words = g_string_new(NULL);
    entry->line_ends = g_array_new(false, false, sizeof(size_t));
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");

        markup_append_words(entry->words, line, length);
        g_array_append_val(entry->line_ends, entry->words->len);
        line += length + (line[length] == '\n');
    }
}

unsigned document_says(const struct document *document, const struct document_entry *entry, const char *words)
{
    struct entry *indexed = g_hash_table_lookup(document->by_id, entry->id);
    g_autofree char *wanted = markup_words(words, strlen(words));

    if (!indexed->words)
        index_words(document, indexed);
    const char *found = *wanted ? text_find(indexed->words->str, indexed->words->len, wanted, strlen(wanted)) : NULL;
    if (!found)
        return 0;
    unsigned line = 0;
    while (g_array_index(indexed->line_ends, size_t, line) <= (size_t)(found - indexed->words->str))
        line++;
    return entry->line + line;
}

char *document_stamp(const struct document *document, const struct document_entry *entry)
{
    struct span date = entry->fields.date.value;
    struct span verdict = entry->fields.verdict.value;
    const char *text = document->text->str;

    return g_strdup_printf("%.*s | %.*s", (int)(date.end - date.start), text + date.start,
                           (int)(verdict.end - verdict.start), text + verdict.start);
}

char *document_line(const struct document *document, unsigned line)
{
    if (line == 0 || line > document->lines->len)
        return NULL;
    struct span text = line_at(document, line - 1)->text;
    return g_strstrip(g_strndup(document->text->str + text.start, text.end - text.start));
}

const GString *document_bytes(const struct document *document)
{
    return document->bytes;
}

const GString *document_text(const struct document *document)
{
    return document->text;
}

struct span document_tested_against(const struct document *document)
{
    return document->tested_against;
}

bool document_has_unknown_entry(const struct document *document)
{
    return document->has_unknown_entry;
}
