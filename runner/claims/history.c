#include "runner/claims/history.h"

#include "core/folders.h"
#include "core/json.h"
#include "core/text.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT 1

enum { BUSY_TIMEOUT_MS = 30 * 1000 };

/* Rows are keyed by run first, so that recording one appends to the file and touches few pages. */
static const char schema[] =
    "CREATE TABLE run (id INTEGER PRIMARY KEY, about TEXT NOT NULL);"
    "CREATE TABLE verdict (run INTEGER, entry TEXT, verdict TEXT, digest TEXT, fixture TEXT, baseline TEXT,"
    " PRIMARY KEY (run, entry)) WITHOUT ROWID;"
    "CREATE TABLE last_verdict (kb TEXT, entry TEXT, run INTEGER, PRIMARY KEY (kb, entry)) WITHOUT ROWID;"
    "CREATE TABLE result (id INTEGER PRIMARY KEY, hash TEXT UNIQUE, entry TEXT, claim TEXT, provider TEXT, json TEXT);"
    "CREATE TABLE seen (run INTEGER, result INTEGER, PRIMARY KEY (run, result)) WITHOUT ROWID;"
    "PRAGMA user_version = " G_STRINGIFY(FORMAT);

struct history {
    char *path;
    sqlite3 *database; /* NULL while there is no ledger */
    GHashTable *statements;
    GHashTable *parsed; /* JSON text to its value: runs and results repeat from row to row */
};

static char *resolved(const char *path)
{
    char *real = realpath(path, NULL);

    return real ? real : g_canonicalize_filename(path, NULL);
}

static char *short_digest(const char *text)
{
    return text_digest(text, strlen(text));
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static struct history *history_new(const char *home)
{
    struct history *history = g_new0(struct history, 1);
    g_autofree char *project = resolved(folders_is_installed(home) ? "." : home);
    g_autofree char *digest = short_digest(project);
    g_autofree char *name = g_strdup_printf("history/%s.sqlite", digest);

    history->path = folders_state(name);
    history->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    history->parsed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)value_unref);
    return history;
}

void history_free(struct history *history)
{
    g_hash_table_unref(history->statements);
    g_hash_table_unref(history->parsed);
    sqlite3_close(history->database);
    g_free(history->path);
    g_free(history);
}

const char *history_path(const struct history *history)
{
    return history->path;
}

static bool fail_database(const struct history *history, GError **error)
{
    int code = sqlite3_errcode(history->database);

    fail(error, "cannot use the history in %s: %s", history->path, sqlite3_errmsg(history->database));
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        fail_hint(error, "move the file away to start a new history");
    return false;
}

/* Prepares the string constant `sql` once, and binds its parameters. A NULL text is SQL's NULL. */
static sqlite3_stmt *statement_for(struct history *history, const char *sql, const char *const *parameters)
{
    sqlite3_stmt *statement = g_hash_table_lookup(history->statements, sql);

    if (!statement && sqlite3_prepare_v2(history->database, sql, -1, &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(history->statements, (char *)sql, statement);
    for (int i = 0; statement && i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_text(statement, i + 1, parameters[i], -1, SQLITE_TRANSIENT);
    return statement;
}

static bool execute(struct history *history, const char *sql, const char *const *parameters)
{
    sqlite3_stmt *statement = statement_for(history, sql, parameters);

    return statement && sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
}

/* Starts a transaction, and sets `*empty` if the ledger has no tables yet. */
static bool begin(struct history *history, bool writing, bool *empty, GError **error)
{
    /* Even a reader must be able to write, to undo what a killed run left half done. */
    int flags = SQLITE_OPEN_READWRITE | (writing ? SQLITE_OPEN_CREATE : 0);
    const char *start = writing ? "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE" : "BEGIN";

    if (sqlite3_open_v2(history->path, &history->database, flags, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(history->database, BUSY_TIMEOUT_MS) != SQLITE_OK ||
        sqlite3_exec(history->database, start, NULL, NULL, NULL) != SQLITE_OK)
        return fail_database(history, error);

    sqlite3_stmt *statement = statement_for(history, "PRAGMA user_version", (const char *[]){NULL});
    if (!statement || sqlite3_step(statement) != SQLITE_ROW)
        return fail_database(history, error);
    int format = sqlite3_column_int(statement, 0);
    sqlite3_reset(statement);
    *empty = format == 0;
    if (*empty || format == FORMAT)
        return true;
    fail(error, "the history in %s has format %d, and this stilltrue reads format %d", history->path, format, FORMAT);
    return fail_hint(error, "upgrade stilltrue, or move the file away to start a new history");
}

/* Most runs see what the last one saw, so each distinct result is stored once. */
static bool insert_result(struct history *history, const char *run, const char *entry, const struct claim_result *claim)
{
    static const char *const kept[] = {"outcome", "reason", "observed", "evidence", "model", "digest", NULL};

    if (claim->outcome == OUTCOME_GONE || claim->outcome == OUTCOME_SKIPPED)
        return true;
    g_autoptr(Value) result = record_write(claim, kept);
    g_autofree char *json = json_print(result, JSON_COMPACT);
    g_autofree char *whole = g_strjoin("\n", entry, claim->id, claim->provider, json, NULL);
    g_autofree char *hash = short_digest(whole);

    return execute(history, "INSERT OR IGNORE INTO result VALUES (NULL, ?, ?, ?, ?, ?)",
                   (const char *[]){hash, entry, claim->id, claim->provider, json}) &&
           execute(history, "INSERT OR IGNORE INTO seen SELECT ?, id FROM result WHERE hash = ?",
                   (const char *[]){run, hash});
}

static char *digest_of_claims(const struct entry_result *entry, const char *member)
{
    g_autoptr(GString) text = g_string_new(NULL);

    EACH (const struct claim_result, claim, entry->claims) {
        g_autoptr(Value) json = record_write(claim, NULL);
        json_append(text, value_get(json, member), JSON_COMPACT);
    }
    return short_digest(text->str);
}

static bool insert_verdict(struct history *history, const char *run, const char *kb, const struct entry_result *entry)
{
    if (entry->verdict == VERDICT_NONE || entry->partial || !entry->fixture)
        return true;
    g_autofree char *fixture = digest_of_claims(entry, "digest");
    g_autofree char *baseline = digest_of_claims(entry, "before");
    return execute(history, "INSERT OR REPLACE INTO verdict VALUES (?, ?, ?, ?, ?, ?)",
                   (const char *[]){run, entry->id, verdict_names[entry->verdict], entry->digest, fixture, baseline}) &&
           execute(history, "INSERT OR REPLACE INTO last_verdict VALUES (?, ?, ?)",
                   (const char *[]){kb ? kb : "", entry->id, run});
}

static bool insert_run(struct history *history, const struct run_result *report, enum result_kind command)
{
    g_autoptr(Value) about = value_new_map();
    g_autofree char *kb = report->kb ? resolved(report->kb) : NULL;

    value_set_string(about, "started", report->started);
    value_set_string(about, "command", result_kind_names[command]);
    value_set_string(about, "mode", report->mode);
    value_set(about, "versions", report->versions);
    value_set_string(about, "kb", kb);
    value_set_string(about, "stilltrue", STILLTRUE_VERSION);
    g_autofree char *json = json_print(about, JSON_COMPACT);
    if (!execute(history, "INSERT INTO run VALUES (NULL, ?)", (const char *[]){json}))
        return false;

    g_autofree char *run = g_strdup_printf("%lld", sqlite3_last_insert_rowid(history->database));
    EACH (const struct entry_result, entry, report->entries) {
        if (!report->interrupted && !insert_verdict(history, run, kb, entry))
            return false;
        EACH (const struct claim_result, claim, entry->claims)
            if (!insert_result(history, run, entry->id, claim))
                return false;
    }
    return true;
}

bool history_record(const struct run_result *run, enum result_kind command, const char *home, GError **error)
{
    g_autoptr(History) history = history_new(home);
    g_autofree char *folder = g_path_get_dirname(history->path);
    bool empty = false;

    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail(error, "cannot keep the history in %s: %s", folder, g_strerror(errno));
    if (!begin(history, true, &empty, error))
        return false;
    if ((empty && sqlite3_exec(history->database, schema, NULL, NULL, NULL) != SQLITE_OK) ||
        !insert_run(history, run, command) || sqlite3_exec(history->database, "COMMIT", NULL, NULL, NULL) != SQLITE_OK)
        return fail_database(history, error);
    return true;
}

struct history *history_open(const char *home, GError **error)
{
    g_autoptr(History) history = history_new(home);
    bool empty = true;

    if (g_file_test(history->path, G_FILE_TEST_EXISTS) && !begin(history, false, &empty, error))
        return NULL;
    if (empty) {
        g_hash_table_remove_all(history->statements);
        sqlite3_close(g_steal_pointer(&history->database));
    }
    return g_steal_pointer(&history);
}

static const struct value *parse_once(struct history *history, const char *json)
{
    struct value *parsed = g_hash_table_lookup(history->parsed, json);

    if (!parsed && (parsed = json_parse(json, strlen(json), NULL)))
        g_hash_table_insert(history->parsed, g_strdup(json), parsed);
    return parsed;
}

/* A row is a map of the query's columns. Those named run and result hold JSON. */
static bool each_row(struct history *history, const char *sql, const char *parameter, history_visit *visit, void *data,
                     GError **error)
{
    if (!history->database)
        return true;
    sqlite3_stmt *statement = statement_for(history, sql, &parameter);
    int step = SQLITE_ERROR;

    while (statement && (step = sqlite3_step(statement)) == SQLITE_ROW) {
        g_autoptr(Value) row = value_new_map();

        for (int i = 0; i < sqlite3_column_count(statement); i++) {
            const char *name = sqlite3_column_name(statement, i);
            const char *text = (const char *)sqlite3_column_text(statement, i);
            bool json = g_str_equal(name, "run") || g_str_equal(name, "result");
            const struct value *parsed = json && text ? parse_once(history, text) : NULL;

            value_set_take(row, name, parsed ? value_ref(parsed) : value_new_string(text));
        }
        visit(row, data);
    }
    return (step == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK) || fail_database(history, error);
}

static void collect(const struct value *row, void *list)
{
    value_append(list, row);
}

static struct value *all_rows(struct history *history, const char *sql, const char *parameter, GError **error)
{
    g_autoptr(Value) rows = value_new_list();

    return each_row(history, sql, parameter, collect, rows, error) ? g_steal_pointer(&rows) : NULL;
}

struct value *history_runs(struct history *history, GError **error)
{
    return all_rows(history, "SELECT about AS run FROM run ORDER BY id", NULL, error);
}

struct value *history_last_verdicts(struct history *history, const char *kb, GError **error)
{
    g_autofree char *path = kb ? resolved(kb) : g_strdup("");

    return all_rows(history,
                    "SELECT entry, verdict, digest, about AS run FROM last_verdict JOIN verdict USING (run, entry) "
                    "JOIN run ON run.id = verdict.run WHERE kb = ?",
                    path, error);
}

bool history_each_verdict(struct history *history, const char *entry, history_visit *visit, void *data, GError **error)
{
    return each_row(history,
                    "SELECT entry, verdict, digest, fixture, baseline, about AS run FROM verdict "
                    "JOIN run ON run.id = verdict.run "
                    "WHERE ?1 IS NULL OR entry = ?1 ORDER BY verdict.run, length(entry), entry",
                    entry, visit, data, error);
}

bool history_each_result(struct history *history, const char *entry, history_visit *visit, void *data, GError **error)
{
    return each_row(history,
                    "SELECT entry, claim AS id, provider, json AS result, about AS run FROM seen "
                    "JOIN result ON result.id = seen.result JOIN run ON run.id = seen.run "
                    "WHERE ?1 IS NULL OR entry = ?1 ORDER BY seen.run",
                    entry, visit, data, error);
}
