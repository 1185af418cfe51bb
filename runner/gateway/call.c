#include "runner/gateway/call.h"

#include "runner/gateway/cassette.h"

#define UNFINISHED "recordings are not supported yet"

struct recorder *recorder_new(G_GNUC_UNUSED struct loop *loop)
{
    return NULL;
}
void recorder_free(G_GNUC_UNUSED struct recorder *recorder)
{
}
void call_drop(G_GNUC_UNUSED struct call *call)
{
}
struct cassette *cassette_open(const char *path, G_GNUC_UNUSED bool writable, G_GNUC_UNUSED GError **error)
{
    return (struct cassette *)g_strdup(path);
}
void cassette_free(struct cassette *cassette)
{
    g_free(cassette);
}
const char *cassette_model(G_GNUC_UNUSED struct cassette *cassette)
{
    return NULL;
}
void cassette_track_use(G_GNUC_UNUSED struct cassette *cassette, G_GNUC_UNUSED GHashTable *used)
{
}

void call_serve(struct route *route, struct client *client, const struct server_request *request)
{
    route_note_problem(route, UNFINISHED);
    client_refuse(client, request->path, 501, UNFINISHED);
}

void route_send(G_GNUC_UNUSED struct route *route, G_GNUC_UNUSED const struct http_request *request,
                void (*done)(const struct http_reply *reply, void *data), void *data)
{
    done(&(struct http_reply){.problem = UNFINISHED}, data);
}
