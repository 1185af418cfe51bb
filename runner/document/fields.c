#include "runner/document/fields.h"

#include <stdlib.h>
#include <string.h>

/* It defines each (?&name) below. Its verdicts are those of verdict_names. */
static const char grammar[] = {
#embed "fields.pcre" suffix(, )
    0};

/* Each pattern has the groups `word` and `value`, which struct field describes. */
#define LABEL_START "(?<![\\w*`-]) (?&opening)? "
static const char date_pattern[] = LABEL_START "(?<word> Last (?&joiner)? validated)"
                                               "(?| (?&before_date) (?<value> (?&date))"
                                               "  | (?&colon) (?&space)*+ (?<value> (?&no_date)))";
static const char verdict_pattern[] = LABEL_START "(?<word> Verdict) (?&colon) (?&gap)* (?<value> (?&verdict))";
static const char citation_pattern[] =
    LABEL_START "(?| (?<word> Refs? | Verified) (?&colon) (?<value>)"
                "  | (?<word> Status) (?&colon) (?&gap)* (?<value> (?i)empirically))";
static const char header_pattern[] = "(?<word> tested [-_ ] against) (?&before_version) (?<value> (?&version))";

struct field_finder {
    const GString *text;
    bool *is_code; /* for each byte */
    GRegex *date;
    GRegex *verdict;
    GRegex *citation;
};

static GRegex *compile(const char *pattern, GRegexCompileFlags flags)
{
    g_autofree char *whole = g_strconcat(pattern, grammar, NULL);

    return g_regex_new(whole, G_REGEX_RAW | G_REGEX_EXTENDED | G_REGEX_OPTIMIZE | flags, 0, NULL);
}

struct field_finder *field_finder_new(const GString *text, const GArray *lines)
{
    struct field_finder *finder = g_new(struct field_finder, 1);

    *finder = (struct field_finder){text, markup_code(text, lines), compile(date_pattern, G_REGEX_CASELESS),
                                    compile(verdict_pattern, G_REGEX_CASELESS), compile(citation_pattern, 0)};
    return finder;
}

void field_finder_free(struct field_finder *finder)
{
    g_regex_unref(finder->date);
    g_regex_unref(finder->verdict);
    g_regex_unref(finder->citation);
    g_free(finder->is_code);
    g_free(finder);
}

static struct span group_span(const GMatchInfo *match, int group)
{
    int start = 0;
    int end = 0;

    g_match_info_fetch_pos(match, group, &start, &end);
    return (struct span){start, end};
}

static struct field next_field(const struct field_finder *finder, const GRegex *pattern, struct span within)
{
    g_autoptr(GMatchInfo) match = NULL;

    g_regex_match_full(pattern, finder->text->str, within.end, within.start, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        if (!finder->is_code[group_span(match, 1).start])
            return (struct field){true, group_span(match, 0), group_span(match, 1), group_span(match, 2)};
    return (struct field){0};
}

/* A label after a word is part of a sentence. Pasted text runs fields together, but then a capital sets them off. */
static bool is_in_sentence(const struct field_finder *finder, struct field field)
{
    const char *text = finder->text->str;
    size_t before = field.whole.start;

    while (before > 0 && text[before - 1] == ' ')
        before--;
    size_t word = before;
    while (word > 0 && g_ascii_isalpha(text[word - 1]))
        word--;
    return word < before && (word == 0 || g_ascii_isspace(text[word - 1]));
}

static struct field next_set_off(const struct field_finder *finder, const GRegex *pattern, struct span within)
{
    struct field field = next_field(finder, pattern, within);

    while (field.present && is_in_sentence(finder, field))
        field = next_field(finder, pattern, (struct span){field.whole.end, within.end});
    return field;
}

struct field field_finder_next_date(const struct field_finder *finder, struct span within)
{
    return next_set_off(finder, finder->date, within);
}

static unsigned read_citations(const struct field_finder *finder, struct span entry)
{
    unsigned citations = 0;

    for (struct field field; (field = next_field(finder, finder->citation, entry)).present;) {
        char initial = finder->text->str[field.word.start];

        citations |= initial == 'R' ? CITATION_REF : initial == 'V' ? CITATION_VERIFIED : CITATION_OBSERVED;
        entry.start = field.whole.end;
    }
    return citations;
}

struct fields field_finder_read(const struct field_finder *finder, struct span entry)
{
    struct fields fields = {field_finder_next_date(finder, entry), .citations = read_citations(finder, entry)};

    if (!fields.date.present)
        fields.date = next_field(finder, finder->date, entry);
    if (fields.date.present)
        fields.verdict = next_field(finder, finder->verdict, (struct span){fields.date.whole.end, entry.end});
    if (!fields.verdict.present)
        fields.verdict = next_set_off(finder, finder->verdict, entry);
    return fields;
}

struct field field_finder_tested_against(const struct field_finder *finder, struct span header)
{
    g_autoptr(GRegex) pattern = compile(header_pattern, G_REGEX_CASELESS);

    return next_field(finder, pattern, header);
}

bool field_is_verdict(const char *text)
{
    g_autoptr(GRegex) pattern = compile("^ (?&verdict) \\z", G_REGEX_CASELESS);

    return g_regex_match(pattern, text, 0, NULL);
}

static unsigned month_named(const char *word)
{
    static const char months[][4] = {"jan", "feb", "mar", "apr", "may", "jun",
                                     "jul", "aug", "sep", "oct", "nov", "dec"};

    for (size_t i = 0; i < G_N_ELEMENTS(months); i++)
        if (g_ascii_strncasecmp(word, months[i], 3) == 0)
            return i + 1;
    return 0;
}

static bool set_date(GDate *date, unsigned long year, unsigned long month, unsigned long day)
{
    if (year < 1000 || year > 9999 || month > 12 || day > 31 || !g_date_valid_dmy(day, month, year))
        return false;
    g_date_clear(date, 1);
    g_date_set_dmy(date, day, month, year);
    return true;
}

bool field_parse_date(const char *text, size_t length, GDate *date)
{
    g_autofree char *copy = g_strndup(text, length);
    unsigned long numbers[3] = {0};
    size_t count = 0;
    unsigned month = 0;

    if (g_ascii_strncasecmp(copy, "pre-", strlen("pre-")) == 0)
        return false;
    for (char *c = copy; *c && count < (month ? 2 : 3);) {
        if (g_ascii_isdigit(*c)) {
            numbers[count++] = strtoul(c, &c, 10);
        } else {
            month = month ? month : month_named(c);
            c += MAX(strspn(c, G_CSET_a_2_z G_CSET_A_2_Z), 1);
        }
    }
    if (month)
        return set_date(date, MAX(numbers[0], numbers[1]), month, MIN(numbers[0], numbers[1]));
    if (count == 1)
        return set_date(date, numbers[0] / 10000, numbers[0] / 100 % 100, numbers[0] % 100);
    if (numbers[0] > 31)
        return set_date(date, numbers[0], numbers[1], numbers[2]);
    unsigned long lesser = MIN(numbers[0], numbers[1]);
    unsigned long greater = MAX(numbers[0], numbers[1]);
    return (greater > 12 || greater == lesser) && set_date(date, numbers[2], lesser, greater);
}

GDate field_today(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    GDate today;

    g_date_clear(&today, 1);
    g_date_set_dmy(&today, g_date_time_get_day_of_month(now), g_date_time_get_month(now), g_date_time_get_year(now));
    return today;
}
