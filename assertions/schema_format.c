/* The values of a schema's `format`. */
#include "assertions/schema_parts.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DATE "\\d{4}-\\d\\d-\\d\\d"
#define CLOCK "([01]\\d|2[0-3]):[0-5]\\d:([0-5]\\d|60)(\\.\\d+)?"
#define ZONE "([Zz]|[+-]([01]\\d|2[0-3])(:?[0-5]\\d)?)"
#define HEX "[0-9A-Fa-f]"
#define LABEL "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
#define MAIL_WORD "[\\w!#$%&'*+/=?^`{|}~-]+"
#define POINTER "(/([^~/]|~[01])*)*"
/* RFC 3986 */
#define URI_TEXT(MORE) "([\\w.~!$&'()*+,;=" MORE "-]|%" HEX "{2})*"
#define SCHEME "[A-Za-z][A-Za-z0-9+.-]*:"
#define AUTHORITY "//(" URI_TEXT(":") "@)?(\\[[\\w:.]+\\]|" URI_TEXT("") ")(:\\d*)?(?=[/?#]|$)"
#define AFTER_SCHEME "(" AUTHORITY ")?" URI_TEXT(":@/?") "(#" URI_TEXT(":@/?") ")?"
/* RFC 6570 */
#define VARIABLE "([\\w.]|%" HEX "{2})+(:[1-9]\\d{0,3}|\\*)?"
#define EXPRESSION "\\{[+#./;?&=,!@|]?" VARIABLE "(," VARIABLE ")*\\}"

/* The text is known to start with DATE. */
static bool starts_with_real_day(const struct value *value)
{
    const char *text = value_string(value);
    /* The calendar repeats every 400 years, and GLib has no year 0. */
    long year = strtol(text, NULL, 10) + 400;

    return g_date_valid_dmy(strtol(text + 8, NULL, 10), strtol(text + 5, NULL, 10), year);
}

static bool is_address(const struct value *value, int family)
{
    struct in6_addr address;

    return strlen(value_string(value)) == value_string_length(value) &&
           inet_pton(family, value_string(value), &address) == 1;
}

static bool is_ipv4(const struct value *value)
{
    return is_address(value, AF_INET);
}

static bool is_ipv6(const struct value *value)
{
    return is_address(value, AF_INET6);
}

static bool is_regex(const struct value *value)
{
    g_autoptr(GError) error = NULL;

    regex_free(regex_new(value_string(value), value_string_length(value), REGEX_PLAIN, &error));
    return !g_error_matches(error, REGEX_ERROR, REGEX_ERROR_SYNTAX);
}

static bool is_int64(const struct value *value)
{
    return value_number(value) == floor(value_number(value)) && fabs(value_number(value)) <= 0x1p63;
}

static bool is_int32(const struct value *value)
{
    return is_int64(value) && value_number(value) >= G_MININT32 && value_number(value) <= G_MAXINT32;
}

static const struct schema_format formats[] = {
    {.name = "date", .pattern = "^" DATE "$", .fits = starts_with_real_day},
    {.name = "time", .pattern = "^" CLOCK ZONE "$"},
    {.name = "date-time", .pattern = "^" DATE "[Tt ]" CLOCK ZONE "$", .fits = starts_with_real_day},
    {.name = "iso-time", .pattern = "^" CLOCK ZONE "?$"},
    {.name = "iso-date-time", .pattern = "^" DATE "[Tt ]" CLOCK ZONE "?$", .fits = starts_with_real_day},
    {.name = "duration", .pattern = "^P(\\d+W|(?=.)(\\d+Y)?(\\d+M)?(\\d+D)?(T(?=.)(\\d+H)?(\\d+M)?(\\d+S)?)?)$"},
    {.name = "email", .pattern = "^" MAIL_WORD "(\\." MAIL_WORD ")*@" LABEL "(\\." LABEL ")+$"},
    {.name = "hostname", .pattern = "^(?!.{255})" LABEL "(\\." LABEL ")*\\.?$"},
    {.name = "ipv4", .fits = is_ipv4},
    {.name = "ipv6", .fits = is_ipv6},
    {.name = "uri", .pattern = "^" SCHEME AFTER_SCHEME "$"},
    {.name = "uri-reference", .pattern = "^(" SCHEME ")?" AFTER_SCHEME "$"},
    {.name = "uri-template", .pattern = "^([^\\0- \"'<>%\\\\^`{|}]|%" HEX "{2}|" EXPRESSION ")*$"},
    {.name = "url", .pattern = "^(https?|ftp)://([^\\s/@]+@)?[^\\s/@:.]+(\\.[^\\s/@:.]+)+(:\\d{2,5})?(/\\S*)?$"},
    {.name = "uuid", .pattern = "^(urn:uuid:)?" HEX "{8}(-" HEX "{4}){3}-" HEX "{12}$"},
    {.name = "json-pointer", .pattern = "^" POINTER "$"},
    {.name = "relative-json-pointer", .pattern = "^(0|[1-9]\\d*)(#|" POINTER ")$"},
    {.name = "regex", .fits = is_regex},
    {.name = "byte", .pattern = "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?$"},
    {.name = "int32", .fits = is_int32, .for_numbers = true},
    {.name = "int64", .fits = is_int64, .for_numbers = true},
    /* OpenAPI's, which every value has. */
    {.name = "float"},
    {.name = "double"},
    {.name = "password"},
    {.name = "binary"},
};

const struct schema_format *schema_format_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}
