/* Small parts that appear in several places of the page. */
#include "reports/html/html.h"

#include "reports/markup.h"

const char *html_class(enum style style)
{
    static const char *const names[] = {
        [STYLE_PLAIN] = "faint", [STYLE_STRONG] = "faint",    [STYLE_FAINT] = "faint", [STYLE_GOOD] = "good",
        [STYLE_BAD] = "bad",     [STYLE_WARNING] = "warning", [STYLE_ERROR] = "error", [STYLE_NOTICE] = "notice",
    };

    return names[style];
}

static void write_stretch(void *out, enum style style, const char *text, size_t length)
{
    if (style != STYLE_PLAIN)
        markup_format(out, "<mark class=\"%s\">", html_class(style));
    markup_append(out, text, length);
    if (style != STYLE_PLAIN)
        g_string_append(out, "</mark>");
}

void html_notes(GString *out, const GPtrArray *notes)
{
    g_string_append(out, "<dl>");
    EACH (const struct note, note, notes) {
        if (note->lists_marks)
            continue;
        markup_format(out, "<dt>%s</dt>", note->label);
        g_string_append(out, note->is_command ? "<dd class=\"command\">" : "<dd>");
        note_each_stretch(note, write_stretch, out);
        g_string_append(out, "</dd>");
    }
    g_string_append(out, "</dl>");
}

static double position(double least, double number)
{
    return CLAMP(100 * (number - least) / (1 - least), 0, 100);
}

/* One line of a plot, on an axis from `least` to 1. */
static void draw_interval(GString *out, const char *name, double least, struct interval interval, enum style style)
{
    markup_format(out, "<span>%s</span><svg class=\"%s\" role=\"img\" aria-label=\"%s: ", name, html_class(style),
                  name);
    g_string_append_printf(out, "%.0f%%, from %.0f%% to %.0f%%\">", 100 * interval.estimate, 100 * interval.low,
                           100 * interval.high);
    g_string_append(out, "<line class=\"axis\" x1=\"0\" x2=\"100%\" y1=\"50%\" y2=\"50%\"/>");
    if (least < 0)
        g_string_append(out, "<line class=\"reference\" x1=\"50%\" x2=\"50%\" y1=\"0\" y2=\"100%\"/>");
    g_string_append_printf(out,
                           "<line class=\"interval\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"50%%\" y2=\"50%%\"/>"
                           "<circle cx=\"%.1f%%\" cy=\"50%%\" r=\"5\"/></svg>",
                           position(least, interval.low), position(least, interval.high),
                           position(least, interval.estimate));
}

static void draw_scale(GString *out, const char *left, const char *middle, const char *right)
{
    markup_format(out, "<div class=\"scale\"><span>%s</span><span>%s</span><span>%s</span></div>", left, middle, right);
}

void html_plot(GString *out, const struct claim_result *claim)
{
    const struct experiment_result *experiment = claim->experiment;
    enum style style = outcome_style(claim->outcome);

    if (!experiment || !experiment->arms->len || !((const struct arm_result *)experiment->arms->pdata[0])->samples)
        return;
    g_string_append(out, "<div class=\"plot\">");
    EACH (const struct arm_result, arm, experiment->arms) {
        struct interval rate = {(double)arm->successes / MAX(arm->samples, 1), arm->rate.low, arm->rate.high};
        draw_interval(out, first_text(arm->name, "rate"), 0, rate, experiment->difference ? STYLE_FAINT : style);
    }
    draw_scale(out, "0%", "50%", "100%");
    if (experiment->difference) {
        draw_interval(out, "difference", -1, experiment->difference->interval, style);
        draw_scale(out, "−100", "0", "+100");
    }
    g_string_append(out, "</div>");
}
