#include "runner/gateway/upstream.h"

#include "core/phrase.h"
#include "runner/gateway/authorities.h"
#include "runner/gateway/libcurl.h"

#include <arpa/inet.h>
#include <string.h>

enum {
    ATTEMPTS_MAX = 4,
    FIRST_PAUSE_MS = 250,
    FIRST_RATE_LIMIT_PAUSE_MS = 1000,
    RETRY_AFTER_MAX_S = 60,
    CONNECT_TIMEOUT_MS = 30 * 1000,
    DEFAULT_TIMEOUT_MS = 600 * 1000,
    IDLE_CONNECTIONS_MAX = 256,
};

struct upstream {
    struct loop *loop;
    struct libcurl curl;
    char *unusable; /* why libcurl could not be loaded */
    CURLM *multi;
    GString *authorities; /* all that are trusted, or NULL for those that libcurl finds itself */
    GString *unread;      /* what is wrong with the files that the environment names for them */
    struct event *timer;
    GHashTable *watchers; /* socket to its struct event */
    GHashTable *dead;     /* the servers that let a request's every attempt go by, and have taken no connection since */
};

struct transfer {
    struct upstream *upstream;
    struct transfer_handlers handlers;
    CURL *easy;
    char *server; /* HOST:PORT */
    struct curl_slist *headers;
    struct event *pause; /* before the next attempt */
    const char *refusal; /* why it cannot be sent or received */
    GString *body;
    int attempts;
    bool passed_on;
    char detail[CURL_ERROR_SIZE];
};

struct upstream *upstream_new(struct loop *loop)
{
    struct upstream *upstream = g_new0(struct upstream, 1);

    upstream->loop = loop;
    return upstream;
}

void upstream_free(struct upstream *upstream)
{
    if (upstream->multi) {
        upstream->curl.multi_cleanup(upstream->multi);
        upstream->curl.global_cleanup();
        event_free(upstream->timer);
        g_hash_table_unref(upstream->watchers);
        g_hash_table_unref(upstream->dead);
    }
    if (upstream->authorities)
        g_string_free(upstream->authorities, true);
    if (upstream->unread)
        g_string_free(upstream->unread, true);
    g_free(upstream->unusable);
    g_free(upstream);
}

char *upstream_url(const char *root, const char *path)
{
    const char *query = root + strcspn(root, "?");
    g_autoptr(GString) url = g_string_new_len(root, query - root);

    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    const char *scheme_end = strstr(url->str, "://");
    bool is_base = strchr(scheme_end ? scheme_end + strlen("://") : url->str, '/') ||
                   g_strcmp0(root, g_getenv("OPENAI_BASE_URL")) == 0;

    if (is_base && g_str_has_prefix(path, "/v1"))
        path += strlen("/v1");
    else if (g_str_has_suffix(url->str, "/v1"))
        g_string_truncate(url, url->len - strlen("/v1"));
    return g_strconcat(url->str, path, query, NULL);
}

void transfer_cancel(struct transfer *transfer)
{
    const struct libcurl *curl = &transfer->upstream->curl;

    if (transfer->easy) {
        curl->multi_remove_handle(transfer->upstream->multi, transfer->easy);
        curl->easy_cleanup(transfer->easy);
        curl->slist_free_all(transfer->headers);
    }
    g_clear_pointer(&transfer->pause, event_free);
    g_string_free(transfer->body, true);
    g_free(transfer->server);
    g_free(transfer);
}

static struct http_reply reply_so_far(const struct transfer *transfer)
{
    const struct libcurl *curl = &transfer->upstream->curl;
    long status = 0;
    const char *content_type = NULL;
    curl_off_t elapsed_us = 0;

    curl->easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    curl->easy_getinfo(transfer->easy, CURLINFO_CONTENT_TYPE, &content_type);
    curl->easy_getinfo(transfer->easy, CURLINFO_TOTAL_TIME_T, &elapsed_us);
    return (struct http_reply){
        .status = (int)status,
        .content_type = content_type ? content_type : "",
        .body = transfer->body->str,
        .body_length = transfer->body->len,
        .latency_ms = (double)elapsed_us / 1000,
    };
}

static size_t receive(char *bytes, size_t size, size_t count, void *data)
{
    struct transfer *transfer = data;
    size_t length = size * count;

    if (transfer->body->len + length > REPLY_BYTES_MAX) {
        transfer->refusal = "sent a reply larger than the limit of 128 MiB";
        return 0;
    }
    g_string_append_len(transfer->body, bytes, length);
    if (transfer->handlers.progress && memchr(bytes, '\n', length)) {
        struct http_reply reply = reply_so_far(transfer);
        if (reply.status / 100 == 2)
            transfer->passed_on = transfer->handlers.progress(&reply, transfer->handlers.data);
    }
    return length;
}

static bool is_cut(CURLcode result)
{
    return result == CURLE_PARTIAL_FILE || result == CURLE_GOT_NOTHING || result == CURLE_RECV_ERROR ||
           result == CURLE_SEND_ERROR || result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM;
}

static void finish(struct transfer *transfer, CURLcode result)
{
    const char *what = is_cut(result)                       ? "cut its reply short"
                       : result == CURLE_OPERATION_TIMEDOUT ? "did not answer in time"
                                                            : "could not be reached";
    g_autofree char *problem = g_strdup(transfer->refusal);

    if (!problem && result != CURLE_OK)
        problem = g_strconcat(what, ": ", first_text(transfer->detail, transfer->upstream->curl.easy_strerror(result)),
                              result == CURLE_PEER_FAILED_VERIFICATION && transfer->upstream->unread
                                  ? first_text(transfer->upstream->unread->str,
                                               "\n  hint: name a private authority's certificate with SSL_CERT_FILE")
                                  : NULL,
                              NULL);
    struct http_reply reply = problem ? (struct http_reply){.problem = problem} : reply_so_far(transfer);

    transfer->handlers.done(&reply, transfer->handlers.data);
    transfer_cancel(transfer);
}

bool upstream_is_busy(int status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

static bool is_refused(CURLcode result)
{
    return result == CURLE_COULDNT_CONNECT || result == CURLE_SSL_CONNECT_ERROR;
}

/* How long to wait before another attempt, or -1 for none. A server that is dead, or is too slow, gets none: a thousand
 * cases would each wait for it. */
static gint64 pause_ms(const struct transfer *transfer, CURLcode result)
{
    int status = reply_so_far(transfer).status;
    bool may_come_back = is_refused(result) && !g_hash_table_contains(transfer->upstream->dead, transfer->server);
    curl_off_t asked_s = 0;

    transfer->upstream->curl.easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &asked_s);
    if (transfer->attempts >= ATTEMPTS_MAX || transfer->passed_on || asked_s > RETRY_AFTER_MAX_S ||
        !(result == CURLE_OK ? upstream_is_busy(status) : is_cut(result) || may_come_back))
        return -1;
    int backoff_ms = (status == 429 ? FIRST_RATE_LIMIT_PAUSE_MS : FIRST_PAUSE_MS) << (transfer->attempts - 1);
    return (asked_s > 0 ? asked_s * 1000 : backoff_ms) + g_random_int_range(0, backoff_ms / 4);
}

static void attempt(struct transfer *transfer)
{
    transfer->attempts++;
    g_string_truncate(transfer->body, 0);
    transfer->upstream->curl.multi_add_handle(transfer->upstream->multi, transfer->easy);
}

static void end_pause(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct transfer *transfer = data;

    g_clear_pointer(&transfer->pause, event_free);
    if (transfer->refusal)
        finish(transfer, CURLE_URL_MALFORMAT);
    else
        attempt(transfer);
}

static void end_attempt(struct transfer *transfer, CURLcode result)
{
    gint64 delay_ms = pause_ms(transfer, result);

    if (!is_refused(result))
        g_hash_table_remove(transfer->upstream->dead, transfer->server);
    else if (delay_ms < 0)
        g_hash_table_add(transfer->upstream->dead, g_strdup(transfer->server));
    transfer->upstream->curl.multi_remove_handle(transfer->upstream->multi, transfer->easy);
    if (delay_ms < 0)
        finish(transfer, result);
    else
        transfer->pause = loop_timer(transfer->upstream->loop, delay_ms, end_pause, transfer);
}

static void drive(int fd, short what, void *data)
{
    struct upstream *upstream = data;
    int ready = (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0);
    int count;

    upstream->curl.multi_socket_action(upstream->multi, what & EV_TIMEOUT ? CURL_SOCKET_TIMEOUT : fd, ready, &count);
    for (CURLMsg *message; (message = upstream->curl.multi_info_read(upstream->multi, &count));) {
        char *transfer = NULL;
        upstream->curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        end_attempt((struct transfer *)transfer, message->data.result);
    }
}

static int watch_socket(G_GNUC_UNUSED CURL *easy, curl_socket_t fd, int wanted, void *data, G_GNUC_UNUSED void *own)
{
    struct upstream *upstream = data;
    short what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);

    g_hash_table_remove(upstream->watchers, GINT_TO_POINTER(fd));
    if (what) {
        struct event *watcher = event_new(loop_base(upstream->loop), fd, what | EV_PERSIST, drive, upstream);
        event_add(watcher, NULL);
        g_hash_table_insert(upstream->watchers, GINT_TO_POINTER(fd), watcher);
    }
    return 0;
}

static int set_timer(G_GNUC_UNUSED CURLM *multi, long delay_ms, void *data)
{
    struct upstream *upstream = data;

    if (delay_ms < 0)
        event_del(upstream->timer);
    else
        event_add(upstream->timer, &(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000});
    return 0;
}

static void start_curl(struct upstream *upstream)
{
    g_autofree char *cause = libcurl_load(&upstream->curl);

    if (cause) {
        upstream->unusable = g_strconcat("was not called, since libcurl cannot be loaded: ", cause, NULL);
        return;
    }
    upstream->curl.global_init(CURL_GLOBAL_DEFAULT);
    upstream->multi = upstream->curl.multi_init();
    upstream->timer = evtimer_new(loop_base(upstream->loop), drive, upstream);
    upstream->watchers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)event_free);
    upstream->dead = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    upstream->curl.multi_setopt(upstream->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    upstream->curl.multi_setopt(upstream->multi, CURLMOPT_SOCKETDATA, upstream);
    upstream->curl.multi_setopt(upstream->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    upstream->curl.multi_setopt(upstream->multi, CURLMOPT_TIMERDATA, upstream);
    upstream->curl.multi_setopt(upstream->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS_MAX);
}

static bool is_loopback(const char *host)
{
    g_autofree char *name = g_ascii_strdown(host, -1);
    struct in_addr address;

    if (inet_pton(AF_INET, name, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET || address.s_addr == INADDR_ANY;
    return g_str_equal(name, "localhost") || g_str_has_suffix(name, ".localhost") || g_str_equal(name, "[::1]");
}

static void set_authorities(struct transfer *transfer)
{
    struct upstream *upstream = transfer->upstream;
    char *usual_file = NULL;

    if (!upstream->unread) {
        upstream->curl.easy_getinfo(transfer->easy, CURLINFO_CAINFO, &usual_file);
        upstream->unread = g_string_new(NULL);
        upstream->authorities = authorities_read(usual_file, upstream->unread);
    }
    if (upstream->authorities) {
        struct curl_blob blob = {upstream->authorities->str, upstream->authorities->len, CURL_BLOB_NOCOPY};
        upstream->curl.easy_setopt(transfer->easy, CURLOPT_CAINFO_BLOB, &blob);
        upstream->curl.easy_setopt(transfer->easy, CURLOPT_PROXY_CAINFO_BLOB, &blob);
    }
}

static void set_url(struct transfer *transfer, const char *url)
{
    const struct libcurl *curl = &transfer->upstream->curl;
    CURLU *parts = curl->url();
    char *scheme = NULL;
    char *host = NULL;
    char *port = NULL;

    if (curl->url_set(parts, CURLUPART_URL, url, CURLU_GUESS_SCHEME) == CURLUE_OK) {
        curl->url_get(parts, CURLUPART_SCHEME, &scheme, 0);
        curl->url_get(parts, CURLUPART_HOST, &host, 0);
        curl->url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT);
    }
    transfer->server = g_strconcat(host ? host : "", ":", port, NULL);
    if (!host || (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0))
        transfer->refusal = "is not a valid HTTP or HTTPS address";
    else if (is_loopback(host))
        curl->easy_setopt(transfer->easy, CURLOPT_PROXY, "");
    if (g_strcmp0(scheme, "https") == 0)
        set_authorities(transfer);
    curl->easy_setopt(transfer->easy, CURLOPT_URL, url);
    curl->free(scheme);
    curl->free(host);
    curl->free(port);
    curl->url_cleanup(parts);
}

static void set_headers(struct transfer *transfer, const char *const *headers)
{
    const struct libcurl *curl = &transfer->upstream->curl;

    /* Or libcurl waits a second before it sends a large body. */
    transfer->headers = curl->slist_append(NULL, "Expect:");
    for (; headers && *headers; headers++) {
        if (strpbrk(*headers, "\r\n"))
            transfer->refusal = "was not called, since a header holds a line break";
        transfer->headers = curl->slist_append(transfer->headers, *headers);
    }
    curl->easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
}

static void set_method(struct transfer *transfer, const struct http_request *request)
{
    const struct libcurl *curl = &transfer->upstream->curl;
    bool is_head = strcmp(request->method, "HEAD") == 0;

    if (request->method[strspn(request->method, G_CSET_A_2_Z G_CSET_a_2_z)])
        transfer->refusal = "was not called, since the method is not a word";
    if (request->body_length || !(is_head || strcmp(request->method, "GET") == 0)) {
        curl->easy_setopt(transfer->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
        curl->easy_setopt(transfer->easy, CURLOPT_COPYPOSTFIELDS, request->body_length ? request->body : "");
    }
    curl->easy_setopt(transfer->easy, CURLOPT_NOBODY, (long)is_head);
    curl->easy_setopt(transfer->easy, CURLOPT_CUSTOMREQUEST, request->method);
}

static void set_request(struct transfer *transfer, const struct http_request *request)
{
    const struct libcurl *curl = &transfer->upstream->curl;
    CURL *easy = transfer->easy = curl->easy_init();

    set_url(transfer, request->url);
    set_headers(transfer, request->headers);
    set_method(transfer, request);
    curl->easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl->easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl->easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl->easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl->easy_setopt(easy, CURLOPT_USERAGENT, "stilltrue/" STILLTRUE_VERSION);
    curl->easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
    curl->easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl->easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl->easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS));
}

struct transfer *upstream_send(struct upstream *upstream, const struct http_request *request,
                               struct transfer_handlers handlers)
{
    struct transfer *transfer = g_new(struct transfer, 1);

    if (!upstream->multi && !upstream->unusable)
        start_curl(upstream);
    *transfer = (struct transfer){
        .upstream = upstream, .handlers = handlers, .refusal = upstream->unusable, .body = g_string_new(NULL)};
    if (!transfer->refusal)
        set_request(transfer, request);
    if (transfer->refusal)
        transfer->pause = loop_timer(upstream->loop, 0, end_pause, transfer);
    else
        attempt(transfer);
    return transfer;
}
