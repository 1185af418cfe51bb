/* Small parts that appear in several places of the page. */
#include "reports/html/html.h"

#include "reports/markup.h"
#include "reports/note.h"
#include "reports/phrases.h"

const char *html_class(enum style style)
{
    static const char *const names[] = {
        [STYLE_PLAIN] = "faint", [STYLE_STRONG] = "faint",    [STYLE_FAINT] = "faint", [STYLE_GOOD] = "good",
        [STYLE_BAD] = "bad",     [STYLE_WARNING] = "warning", [STYLE_ERROR] = "error", [STYLE_NOTICE] = "notice",
    };

    return names[style];
}

void html_badge(GString *out, const char *word)
{
    markup_format(out, "<span class=\"badge %s\">%s</span>", html_class(style_of(word)), word);
}

static void write_stretch(void *out, enum style style, const char *text, size_t length)
{
    if (style != STYLE_PLAIN)
        markup_format(out, "<mark class=\"%s\">", html_class(style));
    markup_append(out, text, length);
    if (style != STYLE_PLAIN)
        g_string_append(out, "</mark>");
}

void html_notes(GString *out, const GArray *notes)
{
    g_string_append(out, "<dl>");
    for (size_t i = 0; i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);

        if (note->lists_marks)
            continue;
        markup_format(out, "<dt>%s</dt>", note->label);
        g_string_append(out, note->is_command ? "<dd class=\"command\">" : "<dd>");
        note_each_stretch(note, write_stretch, out);
        g_string_append(out, "</dd>");
    }
    g_string_append(out, "</dl>");
}

/* One line of a plot, on an axis from `least` to 1. */
struct interval {
    const char *name;
    double least;
    double estimate;
    const struct value *bounds; /* {low, high} */
    enum style style;
};

static double position(const struct interval *interval, double number)
{
    return CLAMP(100 * (number - interval->least) / (1 - interval->least), 0, 100);
}

static void draw_interval(GString *out, struct interval interval)
{
    double low = value_get_number(interval.bounds, "low", interval.estimate);
    double high = value_get_number(interval.bounds, "high", interval.estimate);

    markup_format(out, "<span>%s</span><svg class=\"%s\" role=\"img\" aria-label=\"%s: ", interval.name,
                  html_class(interval.style), interval.name);
    g_string_append_printf(out, "%.0f%%, from %.0f%% to %.0f%%\">", 100 * interval.estimate, 100 * low, 100 * high);
    g_string_append(out, "<line class=\"axis\" x1=\"0\" x2=\"100%\" y1=\"50%\" y2=\"50%\"/>");
    if (interval.least < 0)
        g_string_append(out, "<line class=\"reference\" x1=\"50%\" x2=\"50%\" y1=\"0\" y2=\"100%\"/>");
    g_string_append_printf(out,
                           "<line class=\"interval\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"50%%\" y2=\"50%%\"/>"
                           "<circle cx=\"%.1f%%\" cy=\"50%%\" r=\"5\"/></svg>",
                           position(&interval, low), position(&interval, high), position(&interval, interval.estimate));
}

static void draw_scale(GString *out, const char *left, const char *middle, const char *right)
{
    markup_format(out, "<div class=\"scale\"><span>%s</span><span>%s</span><span>%s</span></div>", left, middle, right);
}

void html_plot(GString *out, const struct value *claim)
{
    const struct value *experiment = value_get(claim, "experiment");
    const struct value *difference = value_get(experiment, "difference");
    bool compares = value_is(difference, VALUE_MAP);
    enum style outcome = style_of(text_of(claim, "outcome"));

    if (value_get_number(value_at(value_get(experiment, "arms"), 0), "samples", 0) <= 0)
        return;
    g_string_append(out, "<div class=\"plot\">");
    VALUE_EACH (arm, value_get(experiment, "arms")) {
        double rate = value_get_number(arm, "successes", 0) / MAX(value_get_number(arm, "samples", 0), 1);
        draw_interval(out, (struct interval){*text_of(arm, "name") ? text_of(arm, "name") : "rate", 0, rate, arm,
                                             compares ? STYLE_FAINT : outcome});
    }
    draw_scale(out, "0%", "50%", "100%");
    if (compares) {
        draw_interval(
            out, (struct interval){"difference", -1, value_get_number(difference, "estimate", 0), difference, outcome});
        draw_scale(out, "−100", "0", "+100");
    }
    g_string_append(out, "</div>");
}
