#include "runner/gateway/route.h"

#include "runner/gateway/protocol.h"
#include "runner/gateway/recording.h"

#include <string.h>

void route_note_problem(struct route *route, const char *problem)
{
    if (!route->log.problem)
        route->log.problem = g_strdup(problem);
}

struct value *route_log_request(struct route *route, const char *path, const struct value *request)
{
    struct value *entry = value_append_take(route->log.calls, value_new_map());

    value_set_string(entry, "path", path);
    value_set(entry, "request", request);
    return entry;
}

void route_log_reply(struct value *entry, int status, const char *content_type, const char *body, size_t length)
{
    struct value *response = protocol_decode(content_type, body, length);

    value_set_number(entry, "status", status);
    value_set_take(entry, "response", response ? response : value_new_bytes(body, length));
    value_set_take(entry, "text", protocol_text(response));
}

static struct value *model_of(const struct value *recording)
{
    struct value *model = value_new_map();
    g_autofree char *date = recording_date(recording);

    for (const char *const *key = KEYS("name", "digest", "server"); *key; key++) {
        const char *text = value_get_string(recording, g_str_equal(*key, "name") ? "model" : *key);
        value_set_string(model, *key, *text ? text : NULL);
    }
    value_set_string(model, "recorded", date);
    return model;
}

void route_log_source(struct route *route, const struct value *recording, bool live)
{
    const char *name = value_get_string(recording, "model");

    if (route->log.evidence != EVIDENCE_LIVE)
        route->log.evidence = live ? EVIDENCE_LIVE : EVIDENCE_REPLAYED;
    if (!recording_is_served(recording))
        return;
    const char *digest = value_get_string(route->digests, name);
    if (digest && !value_get_is(recording, "digest", digest)) {
        g_autofree char *problem =
            g_strdup_printf("the replies come from two builds of %s, with digests %.12s and %.12s\n"
                            "  hint: record afresh with --mode record",
                            name, digest, value_get_string(recording, "digest"));
        route_note_problem(route, problem);
    }
    if (digest)
        return;
    value_set(route->digests, name, value_get(recording, "digest"));
    /* Where a probe uses several models, the log names the one that the run is about. */
    if (!route->log.model || g_strcmp0(name, route->options.model) == 0) {
        value_unref(route->log.model);
        route->log.model = model_of(recording);
    }
}

void route_take_occurrence(struct route *route, struct value *recording)
{
    const char *key = value_get_string(recording, "key");
    GByteArray *taken = g_hash_table_lookup(route->occurrences, key);

    if (!taken) {
        taken = g_byte_array_new();
        g_hash_table_insert(route->occurrences, g_strdup(key), taken);
    }
    const guint8 *returned = taken->len ? memchr(taken->data, false, taken->len) : NULL;
    size_t occurrence = returned ? (size_t)(returned - taken->data) : taken->len;

    g_byte_array_set_size(taken, MAX(taken->len, occurrence + 1))->data[occurrence] = true;
    value_set_number(recording, "repeat", route->options.repeat);
    value_set_number(recording, "occurrence", occurrence);
}

void route_return_occurrence(struct route *route, const struct value *recording)
{
    GByteArray *taken = g_hash_table_lookup(route->occurrences, value_get_string(recording, "key"));

    taken->data[recording_integer(recording, "occurrence")] = false;
}
