#include "results/formula.h"

#include <math.h>
#include <string.h>

struct reader {
    const char *cursor;
    const struct value *scores;
    unsigned depth;
    bool lacks_name;
    bool failed;
};

static double read_sum(struct reader *reader);

static bool accept(struct reader *reader, char mark)
{
    reader->cursor += strspn(reader->cursor, " \t\n");
    if (reader->failed || *reader->cursor != mark)
        return false;
    reader->cursor++;
    return true;
}

static double add(double a, double b)
{
    return a + b;
}

static double read_call(struct reader *reader, const char *name)
{
    static const struct {
        const char *name;
        double (*of_one)(double);
        double (*of_two)(double, double);
    } functions[] = {
        {"min", NULL, fmin}, {"max", NULL, fmax},    {"mean", NULL, add},    {"sum", NULL, add},
        {"pow", NULL, pow},  {"sqrt", sqrt, NULL},   {"abs", fabs, NULL},    {"exp", exp, NULL},
        {"log", log, NULL},  {"round", round, NULL}, {"floor", floor, NULL}, {"ceil", ceil, NULL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (strcmp(name, functions[i].name) != 0)
            continue;
        double result = read_sum(reader);
        double count = 1;
        for (; functions[i].of_two && accept(reader, ','); count++)
            result = functions[i].of_two(result, read_sum(reader));
        reader->failed |= !accept(reader, ')');
        return functions[i].of_one ? functions[i].of_one(result) : result / (strcmp(name, "mean") == 0 ? count : 1);
    }
    reader->failed = true;
    return 0;
}

static double read_operand(struct reader *reader)
{
    if (accept(reader, '(')) {
        double inner = read_sum(reader);
        reader->failed |= !accept(reader, ')');
        return inner;
    }
    if (g_ascii_isdigit(*reader->cursor) || *reader->cursor == '.')
        return g_ascii_strtod(reader->cursor, (char **)&reader->cursor);
    g_autofree char *name =
        g_strndup(reader->cursor, strspn(reader->cursor, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"));

    reader->cursor += strlen(name);
    reader->failed |= !*name;
    if (accept(reader, '('))
        return read_call(reader, name);
    reader->lacks_name |= !value_get(reader->scores, name);
    return value_get_number(reader->scores, name, 0);
}

static double read_power(struct reader *reader)
{
    reader->failed |= ++reader->depth > VALUE_DEPTH_MAX;
    double result = accept(reader, '-') ? -read_power(reader) : read_operand(reader);

    if (accept(reader, '^'))
        result = pow(result, read_power(reader));
    reader->depth--;
    return result;
}

static double read_product(struct reader *reader)
{
    double result = read_power(reader);

    for (;;) {
        if (accept(reader, '*'))
            result *= read_power(reader);
        else if (accept(reader, '/'))
            result /= read_power(reader);
        else if (accept(reader, '%'))
            result = fmod(result, read_power(reader));
        else
            return result;
    }
}

static double read_sum(struct reader *reader)
{
    double result = read_product(reader);

    for (;;) {
        if (accept(reader, '+'))
            result += read_product(reader);
        else if (accept(reader, '-'))
            result -= read_product(reader);
        else
            return result;
    }
}

bool formula_check(const struct value *text, GError **error)
{
    if (!value_check_kind(text, VALUE_STRING, "a derived metric's value", error))
        return false;
    struct reader reader = {.cursor = value_string(text)};

    read_sum(&reader);
    if (!reader.failed && !*reader.cursor)
        return true;
    fail_at(error, value_place(text), "this formula of a derived metric is not supported, near character %td",
            reader.cursor - value_string(text) + 1);
    return fail_hint(error, "use + - * / %% ^, min, max, mean, sum, pow, sqrt, abs, exp, log, round, floor and ceil");
}

double formula_evaluate(const struct value *text, const struct value *scores)
{
    struct reader reader = {.cursor = value_string(text) ? value_string(text) : "", .scores = scores};
    double result = read_sum(&reader);

    return reader.failed || reader.lacks_name ? 0 : result;
}
