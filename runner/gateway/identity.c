#include "runner/gateway/identity.h"

#include "core/json.h"
#include "core/phrase.h"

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
    gint64 asked_us;    /* when the latest question was put */
    gint64 answered_us; /* when the latest one that has been answered was put, or -1 */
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

static void conclude_take(struct inquiry *inquiry, char *problem)
{
    g_free(inquiry->identity.problem);
    inquiry->identity.problem = problem;
    inquiry->transfer = NULL;
    inquiry->answered_us = inquiry->asked_us;
    inquiry->owner->arrived(inquiry->owner->data);
}

static void receive_version(const struct http_reply *reply, void *data)
{
    struct inquiry *inquiry = data;
    g_autoptr(Value) answer = answer_of(reply);

    if (!reply->problem)
        inquiry->identity.server = g_strdup(text_of(answer, "version"));
    conclude_take(inquiry, g_strdup(reply->problem));
}

static const char *find_digest(const struct value *tags, const char *model)
{
    g_autofree char *latest = g_strconcat(model, ":latest", NULL);

    VALUE_EACH (item, value_get(tags, "models")) {
        const char *name = value_get_string(item, "name");
        if (name && (g_ascii_strcasecmp(name, model) == 0 || g_ascii_strcasecmp(name, latest) == 0))
            return text_of(item, "digest");
    }
    return "";
}

static void receive_tags(const struct http_reply *reply, void *data)
{
    struct inquiry *inquiry = data;
    struct identity *identity = &inquiry->identity;
    g_autoptr(Value) tags = answer_of(reply);
    const char *digest = find_digest(tags, inquiry->model);

    if (!reply->problem && !identity->digest)
        identity->digest = g_strdup(digest);
    if (reply->problem)
        conclude_take(inquiry, g_strdup(reply->problem));
    else if (!g_str_equal(digest, identity->digest))
        conclude_take(inquiry, g_strdup_printf("changed its %s during the run, from digest %.12s to %.12s\n"
                                               "  hint: run the command again once the model stays as it is",
                                               inquiry->model, identity->digest, first_text(digest, "unknown")));
    else if (identity->server)
        conclude_take(inquiry, NULL);
    else if (*digest)
        ask(inquiry, "/api/version", receive_version);
    else
        receive_version(&(struct http_reply){0}, inquiry);
}

const struct identity *identities_get(struct identities *identities, const char *root, const char *const *headers,
                                      const char *model, gint64 since_us)
{
    g_autofree char *name = g_strconcat(root, " ", model, NULL);
    struct inquiry *inquiry = g_hash_table_lookup(identities->inquiries, name);

    if (!inquiry) {
        inquiry = g_new(struct inquiry, 1);
        *inquiry = (struct inquiry){.owner = identities,
                                    .root = g_strdup(root),
                                    .model = g_strdup(model),
                                    .headers = g_strdupv((char **)headers),
                                    .answered_us = -1};
        g_hash_table_insert(identities->inquiries, g_steal_pointer(&name), inquiry);
    }
    if (inquiry->answered_us >= since_us)
        return &inquiry->identity;
    if (!inquiry->transfer) {
        inquiry->asked_us = g_get_monotonic_time();
        ask(inquiry, "/api/tags", receive_tags);
    }
    return NULL;
}
