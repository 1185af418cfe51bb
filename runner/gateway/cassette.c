#include "runner/gateway/cassette.h"

#include "core/json.h"
#include "runner/gateway/cassette_file.h"
#include "runner/gateway/nearest_text.h"
#include "runner/gateway/recording.h"
#include "runner/gateway/spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define COLUMNS                                                                                                        \
    "key, repeat, occurrence, recorded, model, digest, server, latency_us, method, path, request, status, "            \
    "content_type, reply, checksum"
#define WITH_ID " WHERE key = ?1 AND repeat = ?2 AND occurrence = ?3"
#define NEWEST " ORDER BY recorded DESC, rowid DESC LIMIT 1"

enum { ID_COLUMNS = 3, BURST_RECORDINGS_A_SECOND = 50, GROUP_US = G_USEC_PER_SEC };

/* As in COLUMNS, which adds the checksum of these. */
static const struct {
    const char *name;
    int type;
} columns[] = {
    {"key", SQLITE_TEXT},          {"repeat", SQLITE_INTEGER},     {"occurrence", SQLITE_INTEGER},
    {"recorded", SQLITE_INTEGER},  {"model", SQLITE_TEXT},         {"digest", SQLITE_TEXT},
    {"server", SQLITE_TEXT},       {"latency_us", SQLITE_INTEGER}, {"method", SQLITE_TEXT},
    {"path", SQLITE_TEXT},         {"request", SQLITE_BLOB},       {"status", SQLITE_INTEGER},
    {"content_type", SQLITE_TEXT}, {"reply", SQLITE_BLOB},
};

enum query { FIND, FIND_KEY, FIND_ROW, ALL, REQUESTS, LAST_MODEL, LAST_DIGEST, STORE, DELETE, EXPIRE, CHECK, QUERIES };

static const char *const queries[QUERIES] = {
    [FIND] = "SELECT " COLUMNS " FROM recordings" WITH_ID,
    [FIND_KEY] = "SELECT " COLUMNS " FROM recordings WHERE key = ?1 ORDER BY repeat <> ?2, occurrence DESC LIMIT 1",
    [FIND_ROW] = "SELECT " COLUMNS " FROM recordings WHERE rowid = ?1",
    [ALL] = "SELECT " COLUMNS " FROM recordings",
    [REQUESTS] = "SELECT rowid, path || ' ' || request FROM recordings ORDER BY rowid DESC",
    [LAST_MODEL] = "SELECT model FROM recordings WHERE path LIKE '/%' AND path NOT LIKE '%/embed%'" NEWEST,
    [LAST_DIGEST] = "SELECT digest FROM recordings WHERE model = ?1 AND (path LIKE '/%' OR digest != '')" NEWEST,
    [STORE] = "REPLACE INTO recordings (" COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    [DELETE] = "DELETE FROM recordings" WITH_ID,
    [EXPIRE] = "DELETE FROM recordings WHERE recorded < ?1",
    [CHECK] = "PRAGMA integrity_check(1)",
};

struct cassette {
    char *path;
    bool writable;
    sqlite3 *database; /* NULL while there is no file */
    sqlite3_stmt *statements[QUERIES];
    char *model;
    GHashTable *digests; /* model to its last digest, or to NULL */
    GHashTable *fresh;   /* ids */
    GHashTable *used;    /* borrowed */
    struct nearest_text *requests;
    gint64 expire_before_s;
    char *failure;
    struct spool *spool;
    struct value *spooled; /* by id. They stand before those of the file */
    gint64 caught_up_us;   /* when the recordings so far would be done at the rate of a burst */
    gint64 committed_us;
};

static void disconnect(struct cassette *cassette)
{
    for (size_t i = 0; i < QUERIES; i++)
        g_clear_pointer(&cassette->statements[i], sqlite3_finalize);
    g_clear_pointer(&cassette->database, sqlite3_close);
}

static bool connect_to_file(struct cassette *cassette, GError **error)
{
    cassette->database = cassette_file_open(cassette->path, cassette->writable, error);
    for (size_t i = 0; cassette->database && i < QUERIES; i++) {
        if (sqlite3_prepare_v2(cassette->database, queries[i], -1, &cassette->statements[i], NULL) != SQLITE_OK) {
            cassette_file_fail(cassette->database, "read", cassette->path, error);
            disconnect(cassette);
        }
    }
    return cassette->database != NULL;
}

static void note_spooled(struct cassette *cassette, const struct value *recordings)
{
    VALUE_EACH (recording, recordings) {
        g_autofree char *id = recording_id(recording);
        value_set(cassette->spooled, id, recording);
    }
}

struct cassette *cassette_open(const char *path, bool writable, GError **error)
{
    g_autoptr(Cassette) cassette = g_new0(struct cassette, 1);

    cassette->path = g_strdup(path);
    cassette->writable = writable;
    cassette->digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    cassette->fresh = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool missing = access(path, F_OK) != 0 && errno == ENOENT;
    g_autoptr(Value) left = value_new_list();

    cassette->spooled = value_new_map();
    cassette->spool = spool_open(path, writable, left);
    if (!missing && !connect_to_file(cassette, error))
        return NULL;
    /* The spool of a cassette that was deleted goes with it. */
    note_spooled(cassette, missing ? NULL : left);
    if (writable && value_count(cassette->spooled))
        cassette_change(cassette, NULL, NULL, NULL);
    else if (writable)
        spool_remove(cassette->spool);
    return g_steal_pointer(&cassette);
}

void cassette_free(struct cassette *cassette)
{
    if (!cassette)
        return;
    /* If this fails, the spool stays for the next run. */
    if (cassette->writable && value_count(cassette->spooled))
        cassette_change(cassette, NULL, NULL, NULL);
    disconnect(cassette);
    spool_free(cassette->spool);
    value_unref(cassette->spooled);
    g_clear_pointer(&cassette->requests, nearest_text_free);
    g_hash_table_unref(cassette->digests);
    g_hash_table_unref(cassette->fresh);
    g_free(cassette->path);
    g_free(cassette->model);
    g_free(cassette->failure);
    g_free(cassette);
}

const char *cassette_path(const struct cassette *cassette)
{
    return cassette->path;
}

bool cassette_exists(const struct cassette *cassette)
{
    return cassette->database != NULL;
}

/* SHA-256 over the columns, each as its length in decimal, a colon and its text. */
static char *checksum_of(const struct value *recording)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GString) length = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        g_autoptr(Value) text = json_as_text(value_get(recording, columns[i].name));
        json_append_number(g_string_truncate(length, 0), value_string_length(text));
        g_string_append_c(length, ':');
        g_checksum_update(checksum, (const guchar *)length->str, length->len);
        g_checksum_update(checksum, (const guchar *)value_string(text), value_string_length(text));
    }
    return g_strdup(g_checksum_get_string(checksum));
}

static void bind_columns(sqlite3_stmt *statement, const struct value *recording, int count)
{
    for (int i = 0; i < count; i++) {
        const struct value *item = value_get(recording, columns[i].name);
        if (columns[i].type == SQLITE_INTEGER)
            sqlite3_bind_int64(statement, i + 1, (gint64)value_number(item));
        else if (columns[i].type == SQLITE_TEXT)
            sqlite3_bind_text(statement, i + 1, value_string(item), value_string_length(item), SQLITE_STATIC);
        else
            sqlite3_bind_blob(statement, i + 1, value_string(item), value_string_length(item), SQLITE_STATIC);
    }
}

static struct value *read_column(sqlite3_stmt *statement, int index)
{
    if (columns[index].type == SQLITE_INTEGER)
        return value_new_number(sqlite3_column_int64(statement, index));
    const char *bytes = sqlite3_column_blob(statement, index);
    return value_new_bytes(bytes, sqlite3_column_bytes(statement, index));
}

/* Sets `*found` to the statement's next recording, or to NULL after the last. */
static bool read_next(struct cassette *cassette, sqlite3_stmt *statement, struct value **found, GError **error)
{
    int code = sqlite3_step(statement);

    *found = NULL;
    if (code != SQLITE_ROW)
        return code == SQLITE_DONE || cassette_file_fail(cassette->database, "read", cassette->path, error);

    g_autoptr(Value) recording = value_new_map();
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        value_set_take(recording, columns[i].name, read_column(statement, i));
    g_autofree char *checksum = checksum_of(recording);
    if (g_strcmp0(checksum, (const char *)sqlite3_column_text(statement, G_N_ELEMENTS(columns))) != 0) {
        g_autofree char *detail =
            g_strdup_printf("recording %.12s does not match its checksum", value_get_string(recording, "key"));
        return cassette_file_fail_damaged(cassette->path, detail, error);
    }
    *found = g_steal_pointer(&recording);
    return true;
}

/* Resets the statement, since one that is left open holds a lock against other recorders. */
static bool read_one(struct cassette *cassette, sqlite3_stmt *statement, struct value **found, GError **error)
{
    bool read = read_next(cassette, statement, found, error);

    sqlite3_reset(statement);
    return read;
}

static char *read_text(sqlite3_stmt *statement)
{
    char *text =
        sqlite3_step(statement) == SQLITE_ROW ? g_strdup((const char *)sqlite3_column_text(statement, 0)) : NULL;

    sqlite3_reset(statement);
    return text;
}

const char *cassette_model(struct cassette *cassette)
{
    if (!cassette->model && cassette->database)
        cassette->model = read_text(cassette->statements[LAST_MODEL]);
    return cassette->model;
}

const char *cassette_digest(struct cassette *cassette, const char *model)
{
    if (cassette->database && !g_hash_table_contains(cassette->digests, model)) {
        sqlite3_bind_text(cassette->statements[LAST_DIGEST], 1, model, -1, SQLITE_STATIC);
        g_hash_table_insert(cassette->digests, g_strdup(model), read_text(cassette->statements[LAST_DIGEST]));
    }
    return g_hash_table_lookup(cassette->digests, model);
}

static char *use_mark(const struct cassette *cassette, const struct value *recording)
{
    g_autofree char *id = recording_id(recording);

    return g_strconcat(id, " ", cassette->path, NULL);
}

void cassette_track_use(struct cassette *cassette, GHashTable *used)
{
    cassette->used = used;
}

bool cassette_was_used(const struct cassette *cassette, const struct value *recording, GHashTable *used)
{
    g_autofree char *mark = use_mark(cassette, recording);

    return g_hash_table_contains(used, mark);
}

static const struct value *find_spooled(const struct cassette *cassette, const struct value *wanted)
{
    g_autofree char *id = value_count(cassette->spooled) ? recording_id(wanted) : NULL;

    return value_get(cassette->spooled, id);
}

bool cassette_find(struct cassette *cassette, const struct value *wanted, struct value **found, GError **error)
{
    *found = value_ref(find_spooled(cassette, wanted));
    if (!*found && cassette->database) {
        bind_columns(cassette->statements[FIND], wanted, ID_COLUMNS);
        if (!read_one(cassette, cassette->statements[FIND], found, error))
            return false;
    }
    if (*found && cassette->used)
        g_hash_table_add(cassette->used, use_mark(cassette, *found));
    return true;
}

bool cassette_is_fresh(const struct cassette *cassette, const struct value *recording)
{
    g_autofree char *id = g_hash_table_size(cassette->fresh) ? recording_id(recording) : NULL;

    return id && g_hash_table_contains(cassette->fresh, id);
}

struct value *cassette_nearest(struct cassette *cassette, const struct value *wanted)
{
    struct value *found = NULL;

    if (!cassette->database)
        return NULL;
    bind_columns(cassette->statements[FIND_KEY], wanted, 2);
    if (read_one(cassette, cassette->statements[FIND_KEY], &found, NULL) && found)
        return found;

    g_autofree char *text = g_strjoin(" ", value_get_string(wanted, "path"), value_get_string(wanted, "request"), NULL);
    if (!cassette->requests) {
        sqlite3_stmt *rows = cassette->statements[REQUESTS];
        cassette->requests = nearest_text_new();
        for (bool wants_more = true; wants_more && sqlite3_step(rows) == SQLITE_ROW;) {
            const char *row = sqlite3_column_blob(rows, 1);
            wants_more =
                nearest_text_add(cassette->requests, sqlite3_column_int64(rows, 0), row, sqlite3_column_bytes(rows, 1));
        }
        sqlite3_reset(rows);
    }
    sqlite3_bind_int64(cassette->statements[FIND_ROW], 1, nearest_text_find(cassette->requests, text, strlen(text)));
    read_one(cassette, cassette->statements[FIND_ROW], &found, NULL);
    return found;
}

static int compare_recordings(const void *a, const void *b)
{
    static const char *const members[] = {"path", "request", "key", "repeat", "occurrence"};
    int order = 0;

    for (size_t i = 0; order == 0 && i < G_N_ELEMENTS(members); i++) {
        const struct value *left = value_get(*(struct value *const *)a, members[i]);
        const struct value *right = value_get(*(struct value *const *)b, members[i]);
        order = value_is(left, VALUE_STRING)
                    ? strcmp(value_string(left), value_string(right))
                    : (value_number(left) > value_number(right)) - (value_number(left) < value_number(right));
    }
    return order;
}

struct value *cassette_read_all(struct cassette *cassette, GError **error)
{
    g_autoptr(Value) recordings = value_new_list();
    bool read = true;

    if (cassette->database) {
        g_autofree char *verdict = read_text(cassette->statements[CHECK]);
        if (!verdict)
            read = cassette_file_fail(cassette->database, "read", cassette->path, error);
        else if (strcmp(verdict, "ok") != 0)
            read = cassette_file_fail_damaged(cassette->path, g_strdelimit(verdict, "\n", ' '), error);
        for (struct value *recording;
             read && (read = read_next(cassette, cassette->statements[ALL], &recording, error)) && recording;
             value_unref(recording))
            if (!find_spooled(cassette, recording))
                value_append(recordings, recording);
        sqlite3_reset(cassette->statements[ALL]);
    }
    VALUE_EACH (recording, cassette->spooled)
        value_append(recordings, recording);
    value_sort(recordings, compare_recordings);
    return read ? g_steal_pointer(&recordings) : NULL;
}

static bool execute(sqlite3_stmt *statement)
{
    int code = sqlite3_step(statement);

    sqlite3_reset(statement);
    return code == SQLITE_DONE;
}

static bool execute_sql(struct cassette *cassette, const char *sql)
{
    return sqlite3_exec(cassette->database, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool write_rows(struct cassette *cassette, const struct value *deleted, const struct value *stored)
{
    sqlite3_stmt *const *statements = cassette->statements;

    sqlite3_bind_int64(statements[EXPIRE], 1, cassette->expire_before_s);
    if (cassette->expire_before_s > 0 && !execute(statements[EXPIRE]))
        return false;
    VALUE_EACH (recording, deleted) {
        bind_columns(statements[DELETE], recording, ID_COLUMNS);
        if (!execute(statements[DELETE]))
            return false;
    }
    VALUE_EACH (recording, stored) {
        bind_columns(statements[STORE], recording, G_N_ELEMENTS(columns));
        sqlite3_bind_text(statements[STORE], G_N_ELEMENTS(columns) + 1, checksum_of(recording), -1, g_free);
        if (!execute(statements[STORE]))
            return false;
    }
    return true;
}

static bool commit_rows(struct cassette *cassette, const struct value *deleted, const struct value *stored,
                        GError **error)
{
    if (!cassette->writable)
        return fail(error, "the cassette %s was opened for replay only", cassette->path);
    if (!cassette->database && !(cassette_file_create(cassette->path, error) && connect_to_file(cassette, error)))
        return false;
    if (execute_sql(cassette, "BEGIN IMMEDIATE") && write_rows(cassette, NULL, cassette->spooled) &&
        write_rows(cassette, deleted, stored) && execute_sql(cassette, "COMMIT"))
        return true;
    cassette_file_fail(cassette->database, "write", cassette->path, error);
    execute_sql(cassette, "ROLLBACK");
    return false;
}

bool cassette_change(struct cassette *cassette, const struct value *deleted, const struct value *stored, GError **error)
{
    GError *failure = NULL;

    if (!commit_rows(cassette, deleted, stored, &failure)) {
        g_free(cassette->failure);
        cassette->failure = g_strdup(failure->message);
        g_propagate_error(error, failure);
        return false;
    }
    VALUE_EACH (recording, stored)
        g_hash_table_add(cassette->fresh, recording_id(recording));
    g_hash_table_remove_all(cassette->digests);
    cassette->expire_before_s = 0;
    cassette->committed_us = g_get_monotonic_time();
    spool_remove(cassette->spool);
    value_unref(cassette->spooled);
    cassette->spooled = value_new_map();
    return true;
}

/* A commit waits for the disk, which would set the pace for a fast upstream. */
bool cassette_store(struct cassette *cassette, const struct value *recordings, GError **error)
{
    gint64 now_us = g_get_monotonic_time();
    gint64 behind_us = CLAMP(cassette->caught_up_us - now_us, 0, 2 * G_USEC_PER_SEC);
    bool may_wait = behind_us > G_USEC_PER_SEC && now_us < cassette->committed_us + GROUP_US && !cassette->failure;

    cassette->caught_up_us =
        now_us + behind_us + value_count(recordings) * (G_USEC_PER_SEC / BURST_RECORDINGS_A_SECOND);
    if (!may_wait || !spool_append(cassette->spool, recordings)) {
        bool stored = cassette_change(cassette, NULL, recordings, error);
        /* Or a slow disk would itself keep the replies from coming in a burst. */
        cassette->caught_up_us += g_get_monotonic_time() - now_us;
        return stored;
    }
    note_spooled(cassette, recordings);
    VALUE_EACH (recording, recordings) {
        g_hash_table_add(cassette->fresh, recording_id(recording));
        if (recording_is_served(recording) || *value_get_string(recording, "digest"))
            g_hash_table_insert(cassette->digests, g_strdup(value_get_string(recording, "model")),
                                g_strdup(value_get_string(recording, "digest")));
    }
    return true;
}

const char *cassette_failure(const struct cassette *cassette)
{
    return cassette->failure;
}

void cassette_expire(struct cassette *cassette, gint64 before_s)
{
    cassette->expire_before_s = before_s;
}

bool cassette_compact(struct cassette *cassette, GError **error)
{
    return !cassette->database || execute_sql(cassette, "VACUUM") ||
           cassette_file_fail(cassette->database, "write", cassette->path, error);
}
