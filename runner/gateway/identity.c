#include "runner/gateway/identity.h"

#include "core/json.h"

enum { TIMEOUT_MS = 60 * 1000 };

struct identities {
    struct upstream *upstream;
    GHashTable *inquiries; /* by server and model */
    void (*arrived)(void *data);
    void *data;
};

struct inquiry {
    struct identity identity;
    struct identities *owner;
    char *root;
    char *model;
    GStrv headers;
    struct transfer *transfer;
};

static void inquiry_free(void *data)
{
    struct inquiry *inquiry = data;

    g_clear_pointer(&inquiry->transfer, transfer_cancel);
    g_free(inquiry->identity.problem);
    g_free(inquiry->identity.digest);
    g_free(inquiry->identity.server);
    g_free(inquiry->root);
    g_free(inquiry->model);
    g_strfreev(inquiry->headers);
    g_free(inquiry);
}

struct identities *identities_new(struct upstream *upstream, void (*arrived)(void *data), void *data)
{
    struct identities *identities = g_new(struct identities, 1);

    *identities = (struct identities){upstream, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, inquiry_free),
                                      arrived, data};
    return identities;
}

void identities_free(struct identities *identities)
{
    g_hash_table_unref(identities->inquiries);
    g_free(identities);
}

static void ask(struct inquiry *inquiry, const char *path, void (*done)(const struct http_reply *reply, void *data))
{
    g_autofree char *url = upstream_url(inquiry->root, path);
    struct http_request request = {
        .method = "GET", .url = url, .headers = (const char *const *)inquiry->headers, .timeout_ms = TIMEOUT_MS};

    inquiry->transfer =
        upstream_send(inquiry->owner->upstream, &request, (struct transfer_handlers){NULL, done, inquiry});
}

static struct value *answer_of(const struct http_reply *reply)
{
    return reply->status == 200 ? json_parse(reply->body, reply->body_length, NULL) : NULL;
}

static void conclude(const struct http_reply *reply, void *data)
{
    struct inquiry *inquiry = data;
    g_autoptr(Value) answer = answer_of(reply);
    const char *version = value_get_string(answer, "version");

    inquiry->transfer = NULL;
    inquiry->identity.pending = false;
    inquiry->identity.problem = g_strdup(reply->problem);
    inquiry->identity.server = g_strdup(version ? version : "");
    inquiry->owner->arrived(inquiry->owner->data);
}

static const char *find_digest(const struct value *tags, const char *model)
{
    g_autofree char *latest = g_strconcat(model, ":latest", NULL);

    VALUE_EACH (item, value_get(tags, "models")) {
        const char *name = value_get_string(item, "name");
        if (name && (g_ascii_strcasecmp(name, model) == 0 || g_ascii_strcasecmp(name, latest) == 0))
            return value_get_string(item, "digest");
    }
    return NULL;
}

static void receive_tags(const struct http_reply *reply, void *data)
{
    struct inquiry *inquiry = data;
    g_autoptr(Value) tags = answer_of(reply);
    const char *digest = find_digest(tags, inquiry->model);

    inquiry->identity.digest = g_strdup(digest ? digest : "");
    if (digest)
        ask(inquiry, "/api/version", conclude);
    else
        conclude(reply, inquiry);
}

const struct identity *identities_get(struct identities *identities, const char *root, const char *const *headers,
                                      const char *model, bool again)
{
    g_autofree char *name = g_strconcat(root, " ", model, NULL);
    struct inquiry *inquiry = g_hash_table_lookup(identities->inquiries, name);

    if (inquiry && !(again && inquiry->identity.problem))
        return &inquiry->identity;
    inquiry = g_new(struct inquiry, 1);
    *inquiry = (struct inquiry){{.pending = true},           identities, g_strdup(root), g_strdup(model),
                                g_strdupv((char **)headers), NULL};
    g_hash_table_replace(identities->inquiries, g_steal_pointer(&name), inquiry);
    ask(inquiry, "/api/tags", receive_tags);
    return &inquiry->identity;
}
