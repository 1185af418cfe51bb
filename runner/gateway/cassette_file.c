#include "runner/gateway/cassette_file.h"

#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define APPLICATION_ID 1398035029 /* "STRU" */
#define JOURNAL_SUFFIX "-journal"

enum { BUSY_TIMEOUT_MS = 60 * 1000, HEADER_BYTES = 100 };

static const char schema[] = "PRAGMA application_id = " G_STRINGIFY(
    APPLICATION_ID) ";"
                    "PRAGMA user_version = 1;"
                    "CREATE TABLE recordings ("
                    "key TEXT NOT NULL, repeat INTEGER NOT NULL, occurrence INTEGER NOT NULL, "
                    "recorded INTEGER NOT NULL, model TEXT NOT NULL, digest TEXT NOT NULL, server TEXT NOT NULL, "
                    "latency_us INTEGER NOT NULL, method TEXT NOT NULL, path TEXT NOT NULL, request BLOB NOT NULL, "
                    "status INTEGER NOT NULL, content_type TEXT NOT NULL, reply BLOB NOT NULL, checksum TEXT NOT NULL, "
                    "PRIMARY KEY (key, repeat, occurrence));"
                    "CREATE INDEX recordings_by_time ON recordings (recorded);";

bool cassette_file_fail_damaged(const char *path, const char *detail, GError **error)
{
    fail(error, "the cassette %s is damaged: %s", path, detail);
    return fail_hint(error, "restore it from version control, or delete it and record again");
}

bool cassette_file_fail(sqlite3 *database, const char *action, const char *path, GError **error)
{
    int code = sqlite3_errcode(database);

    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
        return cassette_file_fail_damaged(path, sqlite3_errmsg(database), error);
    return fail(error, "cannot %s the cassette %s: %s", action, path, sqlite3_errmsg(database));
}

/* SQLite would take an empty file for a new database, and says too little about the rest. */
static bool check_header(const char *path, GError **error)
{
    char header[HEADER_BYTES + 1] = "";
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : read(fd, header, HEADER_BYTES);

    if (length < 0)
        return fail(error, "cannot read the cassette %s: %s", path, g_strerror(errno));
    if (length == 0)
        return cassette_file_fail_damaged(path, "the file is empty", error);
    if (g_str_has_prefix(header, "version https://git-lfs")) {
        fail(error, "the cassette %s is a Git LFS pointer", path);
        return fail_hint(error, "fetch its content with: git lfs pull");
    }
    if (strcmp(header, "SQLite format 3") != 0)
        return cassette_file_fail_damaged(path, "it is not an SQLite file", error);
    return true;
}

static sqlite3 *open_database(const char *path, bool writable)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL); /* or SQLite may take it for a URI */
    sqlite3 *database = NULL;

    sqlite3_open_v2(absolute, &database,
                    SQLITE_OPEN_NOMUTEX | (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY), NULL);
    sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
    return database;
}

static bool read_number(sqlite3 *database, const char *sql, int *number)
{
    sqlite3_stmt *statement = NULL;
    bool found =
        sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK && sqlite3_step(statement) == SQLITE_ROW;

    *number = found ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    return found;
}

static bool copy_file(const char *from, const char *to, const char *suffix, GError **error)
{
    g_autofree char *source = g_strconcat(from, suffix, NULL);
    g_autofree char *target = g_strconcat(to, suffix, NULL);
    g_autoptr(GMappedFile) bytes = g_mapped_file_new(source, false, error);

    return bytes && file_replace(target, g_mapped_file_get_contents(bytes), g_mapped_file_get_length(bytes), error);
}

/* A writer that was killed in a commit leaves a journal, which only a writer can roll back. A reader must change
 * nothing, so it rolls back a private copy. */
static sqlite3 *open_recovered_copy(const char *path, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("stilltrue-XXXXXX", error);
    sqlite3 *database = NULL;

    if (!folder)
        return NULL;
    g_autofree char *copy = g_build_filename(folder, "cassette", NULL);
    if (copy_file(path, copy, JOURNAL_SUFFIX, error) && copy_file(path, copy, "", error)) {
        database = open_database(copy, true);
        read_number(database, "PRAGMA user_version", &(int){});
    }
    file_remove_tree(folder);
    return database;
}

static bool check_format(sqlite3 *database, const char *path, GError **error)
{
    int application;
    int format;

    if (!read_number(database, "PRAGMA application_id", &application) ||
        !read_number(database, "PRAGMA user_version", &format))
        return cassette_file_fail(database, "read", path, error);
    if (application != APPLICATION_ID || format < 1)
        return fail(error, "%s is an SQLite file, but not a cassette", path);
    if (format > CASSETTE_FORMAT) {
        fail(error, "the cassette %s has format %d, and this stilltrue reads only up to %d", path, format,
             CASSETTE_FORMAT);
        return fail_hint(error, "use a newer stilltrue");
    }
    return true;
}

sqlite3 *cassette_file_open(const char *path, bool writable, GError **error)
{
    if (!check_header(path, error))
        return NULL;
    sqlite3 *database = open_database(path, writable);

    if (!read_number(database, "PRAGMA user_version", &(int){}) &&
        sqlite3_extended_errcode(database) == SQLITE_READONLY_ROLLBACK) {
        g_autofree char *resolved = g_strdup(sqlite3_db_filename(database, "main"));
        sqlite3_close(database);
        database = open_recovered_copy(resolved, error);
    }
    if (!database || !check_format(database, path, error)) {
        sqlite3_close(database);
        return NULL;
    }
    sqlite3_exec(database, "PRAGMA secure_delete = ON; PRAGMA synchronous = FULL", NULL, NULL, NULL);
    return database;
}

static bool write_empty(const char *path, GError **error)
{
    g_autofree char *journal = g_strconcat(path, JOURNAL_SUFFIX, NULL);
    sqlite3 *database = NULL;
    sqlite3_int64 length = 0;

    sqlite3_open(":memory:", &database);
    sqlite3_exec(database, schema, NULL, NULL, NULL);
    unsigned char *bytes = sqlite3_serialize(database, "main", &length, 0);
    /* That of a deleted cassette would be rolled back into this one. */
    if (g_file_test(journal, G_FILE_TEST_EXISTS))
        unlink(journal);
    bool written = file_replace(path, (const char *)bytes, length, error);
    sqlite3_free(bytes);
    sqlite3_close(database);
    return written;
}

bool cassette_file_create(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    auto_close int lock = g_mkdir_with_parents(folder, 0777) == 0 ? open(folder, O_RDONLY | O_CLOEXEC) : -1;

    if (lock < 0)
        return fail(error, "cannot write the cassette %s: %s", path, g_strerror(errno));
    flock(lock, LOCK_EX); /* or one of two recorders could replace what the other has just made */
    return g_file_test(path, G_FILE_TEST_EXISTS) || write_empty(path, error);
}
