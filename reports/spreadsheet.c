#include "reports/spreadsheet.h"

#include "core/phrase.h"
#include "core/text.h"

#include <csv.h>
#include <string.h>

static bool is_formula(const char *text)
{
    const char *start = text + strspn(text, " \t\n");
    bool is_negative_number = *text == '-' && text[1] && !text[1 + strspn(text + 1, G_CSET_DIGITS ".")];

    return *text == '\t' || (*start && strchr("=+-@", *start) && !is_negative_number);
}

static void add_bytes(GString *out, const char *bytes, size_t length)
{
    g_autofree char *printable = text_printable(bytes, length);
    g_autofree char *guarded = is_formula(printable) ? g_strconcat("'", printable, NULL) : NULL;
    const char *text = guarded ? guarded : printable;

    if (strpbrk(text, ",;\"\n\t")) {
        size_t start = out->len;
        size_t size = csv_write(NULL, 0, text, strlen(text));
        csv_write(g_string_set_size(out, start + size)->str + start, size, text, strlen(text));
    } else {
        g_string_append(out, text);
    }
    g_string_append_c(out, ',');
}

void spreadsheet_add(GString *out, const char *text)
{
    add_bytes(out, or_empty(text), strlen(or_empty(text)));
}

void spreadsheet_add_value(GString *out, const struct value *item)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_value_text(text, item);
    add_bytes(out, text->str, text->len);
}

void spreadsheet_end_row(GString *out)
{
    out->str[out->len - 1] = '\n';
}
