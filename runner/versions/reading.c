#include "runner/versions/reading.h"

#include <math.h>
#include <string.h>

enum { READING_BYTES_MAX = 64, ADDRESS_DIGITS_MIN = 8, DAY_S = 24 * 60 * 60 };

static bool is_address(const char *text)
{
    return g_str_has_prefix(text, "0x") && strspn(text + 2, "0123456789abcdefABCDEF") >= ADDRESS_DIGITS_MIN;
}

/* In seconds, or a thousandth, millionth or billionth of one. */
static bool is_epoch_time(double number, struct run_time time)
{
    for (int i = 0; i < 4; i++, number /= 1000)
        if (number >= floor(time.start_us / 1e6) && number <= ceil(time.end_us / 1e6))
            return true;
    return false;
}

/* Such as 12:30, 12:30:59,250 or 2026-06-01T12:30:59Z, in UTC or in our own zone. */
static bool is_time_of_day(const char *text, struct run_time time)
{
    const char *clock = g_ascii_isdigit(*text) && strchr(text, 'T') ? strchr(text, 'T') + 1 : text;
    gint64 read = 0;
    int parts = 0;

    for (; parts < 3 && (!parts || *clock == ':') && strspn(clock + !!parts, G_CSET_DIGITS) == 2; parts++) {
        read = 60 * read + g_ascii_strtoll(clock + !!parts, NULL, 10);
        clock += 2 + !!parts;
    }
    if (parts < 2)
        return false;
    g_autoptr(GDateTime) local = g_date_time_new_from_unix_local(time.start_us / G_USEC_PER_SEC);
    gint64 start = time.start_us / G_USEC_PER_SEC - (parts == 2 ? 59 : 0);
    gint64 since = (parts == 2 ? 60 * read : read) + 2 * DAY_S - start % DAY_S;

    return MIN(since % DAY_S, (since - g_date_time_get_utc_offset(local) / G_USEC_PER_SEC) % DAY_S) <=
           time.end_us / G_USEC_PER_SEC - start;
}

static bool is_duration(double number, const char *unit, struct run_time time)
{
    static const struct {
        const char *name;
        double microseconds;
    } units[] = {{"s", 1e6}, {"sec", 1e6}, {"secs", 1e6}, {"second", 1e6}, {"seconds", 1e6}, {"ms", 1e3}, {"us", 1}};
    size_t length = strspn(unit, G_CSET_a_2_z);

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (length == strlen(units[i].name) && strncmp(unit, units[i].name, length) == 0)
            return number * units[i].microseconds <= (double)(time.end_us - time.start_us);
    return false;
}

bool word_is_reading(const struct word *word, struct run_time time, bool durations)
{
    char text[READING_BYTES_MAX] = {};
    char *rest;

    memcpy(text, word->text, MIN(word->length, sizeof text - 1));
    if (is_address(text) || is_time_of_day(text, time))
        return true;
    if (!g_ascii_isdigit(*text))
        return false;
    double number = g_ascii_strtod(text, &rest);
    const char *after = word->text + (rest - text);
    return is_epoch_time(number, time) || (durations && is_duration(number, after + (*after == ' '), time));
}
