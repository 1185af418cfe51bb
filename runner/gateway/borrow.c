#include "runner/gateway/borrow.h"

#include "core/json.h"

/* A call of the lender's that still has its reply. */
struct loan {
    const struct value *call;
    GHashTable *words;
};

/* Each word goes in alone and with the one before it, so that order counts for something. */
static void add_words(GHashTable *words, const struct value *item)
{
    unsigned word = 0, previous = 0;

    for (size_t i = 0; value_string(item) && i <= value_string_length(item); i++) {
        unsigned char byte = value_string(item)[i];

        if (g_ascii_isalnum(byte) || byte >= 0x80) {
            word = word * 131 + byte;
        } else if (word) {
            g_hash_table_add(words, GUINT_TO_POINTER(word));
            g_hash_table_add(words, GUINT_TO_POINTER(previous * 1000003 + word));
            previous = word;
            word = 0;
        }
    }
    VALUE_EACH (member, item)
        add_words(words, member);
}

static GHashTable *words_of(const struct value *call)
{
    GHashTable *words = g_hash_table_new(NULL, NULL);
    g_autoptr(Value) request = value_copy(value_get(call, "request"));

    value_remove(request, "model");
    add_words(words, request);
    return words;
}

/* The share of all their words that both have. */
static double word_overlap(GHashTable *one, GHashTable *other)
{
    GHashTableIter each;
    void *word;
    double shared = 0;

    for (g_hash_table_iter_init(&each, one); g_hash_table_iter_next(&each, &word, NULL);)
        shared += g_hash_table_contains(other, word);
    return shared / (1 + g_hash_table_size(one) + g_hash_table_size(other) - shared);
}

static void loan_clear(void *loan)
{
    g_clear_pointer(&((struct loan *)loan)->words, g_hash_table_unref);
}

static GArray *loans_of(struct route *route)
{
    if (route->loans)
        return route->loans;
    route->loans = g_array_new(false, false, sizeof(struct loan));
    g_array_set_clear_func(route->loans, loan_clear);
    VALUE_EACH (call, route->options.lender)
        if (value_get_number(call, "status", 0) == 200 && value_is_container(value_get(call, "response")))
            g_array_append_vals(route->loans, &(struct loan){call, NULL}, 1);
    return route->loans;
}

static const struct endpoint *endpoint_of(const struct value *call)
{
    return protocol_endpoint(value_get_string(call, "path"));
}

static size_t count_prompts(const struct value *call)
{
    const struct value *batch =
        value_get(value_get(call, "request"), endpoint_of(call)->task == TASK_EMBED ? "input" : "prompt");

    return value_string(value_at(batch, 0)) ? value_count(batch) : 1;
}

static bool can_answer(const struct value *lent, const struct value *entry)
{
    bool embeds = endpoint_of(lent)->task == TASK_EMBED || endpoint_of(entry)->task == TASK_EMBED;

    return count_prompts(lent) == count_prompts(entry) && (!embeds || endpoint_of(lent) == endpoint_of(entry));
}

/* The reply as it was, if that is the form that is asked for. Otherwise what it says, in that form. */
static struct scripted_answer answer_from(const struct value *lent, const struct value *entry)
{
    const struct endpoint *endpoint = endpoint_of(entry);
    const struct value *request = value_get(entry, "request"), *response = value_get(lent, "response");

    if (endpoint == endpoint_of(lent) && protocol_wants_stream(endpoint, request) == value_is(response, VALUE_LIST))
        return scripted_repeat(response, endpoint);
    g_autoptr(Value) script = protocol_replies(response);
    return scripted_answer(script, NULL, endpoint, request);
}

struct scripted_answer borrow_reply(struct route *route, struct value *entry)
{
    GArray *loans = loans_of(route);
    g_autoptr(GHashTable) words = words_of(entry);
    double most = -1;
    size_t best = 0;

    for (size_t i = 0; i < loans->len; i++) {
        struct loan *loan = &g_array_index(loans, struct loan, i);

        if (!loan->words)
            loan->words = words_of(loan->call);
        double alike = can_answer(loan->call, entry) ? word_overlap(words, loan->words) : -1;
        if (alike > most) {
            most = alike;
            best = i;
        }
    }
    if (most < 0)
        return (struct scripted_answer){};
    struct scripted_answer answer = answer_from(g_array_index(loans, struct loan, best).call, entry);

    g_array_remove_index(loans, best);
    value_set_bool(entry, "borrowed", true);
    route_note_problem(route, answer.status == 200 ? NULL : "a borrowed reply does not fit the changed request");
    if (route->log.evidence != EVIDENCE_LIVE)
        route->log.evidence = EVIDENCE_REPLAYED;
    return answer;
}

/* A model_override gives requests for different models one recording. */
static bool asks_the_same(const struct route *route, const struct value *lent, const struct value *entry)
{
    g_autoptr(Value) request = value_copy(value_get(lent, "request"));

    if (route->options.model_override)
        value_set(request, "model", value_get(value_get(entry, "request"), "model"));
    return value_equal(request, value_get(entry, "request"));
}

void borrow_note_replay(struct route *route, const struct value *entry)
{
    GArray *loans = loans_of(route);

    for (size_t i = 0; i < loans->len; i++) {
        if (asks_the_same(route, g_array_index(loans, struct loan, i).call, entry)) {
            g_array_remove_index(loans, i);
            return;
        }
    }
}

char *borrow_override_model(const struct route *route, const struct value *request)
{
    if (!route->options.model_override)
        return NULL;
    g_autoptr(Value) changed = value_copy(request);

    value_set_string(changed, "model", route->options.model_override);
    return json_print(changed, JSON_COMPACT);
}
