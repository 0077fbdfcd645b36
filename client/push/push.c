/*
 * A session's rows arrive in a fixed order, so the number that the server has says where to go on. Rows that arrive
 * twice have one key, by which the server folds them. Sessions go in groups, since ClickHouse wants few, large inserts.
 */
#include "client/push/push.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/cli.h"
#include "client/push/upload.h"

enum {
    GROUP_SESSIONS = 256,
    UUID_DIGITS = 32,
};

struct outgoing_session {
    int64_t id;
    char uuid[UUID_DIGITS + 1];
    uint64_t revision;
    uint64_t lines_revision;
    uint64_t version;
    bool is_wanted;
    bool is_there;       /* As it is here, or in a later state. */
    bool has_new_lines;  /* It is there, with fewer source lines. */
    int64_t stored_rows; /* Of the table that is being sent. */
};

struct push {
    sqlite3 *db;
    struct clickhouse *server;
    bool with_accesses;
    struct push_tally *tally;
    struct failure *why;
    struct upload uploads[PUSHED_TABLE_COUNT];
    int64_t last_listed_id;
    struct outgoing_session group[GROUP_SESSIONS];
    size_t group_size;
};

static void leave_out(struct push *push, int64_t id, const char *reason)
{
    cli_say("session %" PRId64 " was left out: %s", id, reason);
    push->tally->failed++;
}

static void add_to_group(struct push *push, sqlite3_stmt *row)
{
    int64_t id = push->last_listed_id = sqlite3_column_int64(row, 0);
    const char *uuid = (const char *)sqlite3_column_text(row, 1) ?: "";
    if (sqlite3_column_int(row, 4)) {
        push->tally->running++;
    } else if (strlen(uuid) != UUID_DIGITS || strspn(uuid, "0123456789abcdef") != UUID_DIGITS) {
        leave_out(push, id, "its uuid is damaged");
    } else {
        struct outgoing_session *session = &push->group[push->group_size++];
        *session = (struct outgoing_session){ .id = id,
                                              .revision = sqlite3_column_int64(row, 2),
                                              .version = sqlite3_column_int64(row, 3),
                                              .lines_revision = sqlite3_column_int64(row, 5),
                                              .is_wanted = true };
        memcpy(session->uuid, uuid, sizeof session->uuid);
    }
}

static int list_group(struct push *push)
{
    static const char LIST[] =
        "SELECT id, session, revision, version, state = 'running', lines_revision FROM pushed ORDER BY id";
    AUTO(sqlite3_finalize) sqlite3_stmt *list = NULL;
    push->group_size = 0;
    if (pushed_tables_select(push->db, push->last_listed_id, GROUP_SESSIONS, push->with_accesses) != SQLITE_OK ||
        sqlite3_prepare_v2(push->db, LIST, -1, &list, NULL) != SQLITE_OK)
        return database_explain_error(push->db, "read", push->why);
    while (sqlite3_step(list) == SQLITE_ROW)
        add_to_group(push, list);
    return sqlite3_reset(list) == SQLITE_OK ? 0 : database_explain_error(push->db, "read", push->why);
}

static bool is_asked_about(const struct outgoing_session *session, enum pushed_table_id table)
{
    return session->is_wanted || (session->is_there && table == PUSHED_MEMORY_SITES);
}

static void note_rows(struct outgoing_session *session, enum pushed_table_id table, uint64_t number, int64_t rows)
{
    if (table == PUSHED_SESSIONS) {
        session->is_there = number >= session->version;
        session->is_wanted = !session->is_there;
        return;
    }
    uint64_t revision = table == PUSHED_MEMORY_SITES ? session->lines_revision : session->revision;
    if (number == revision)
        session->stored_rows = rows;
    session->has_new_lines |= session->is_there && number < revision;
}

/* A line has a uuid, a revision or version, and how many rows have both. */
static void note_stored(struct push *push, enum pushed_table_id table, char *line)
{
    const char *uuid = strsep(&line, "\t");
    uint64_t number = strtoull(strsep(&line, "\t") ?: "", NULL, 10);
    for (struct outgoing_session *session = push->group; line && session < push->group + push->group_size; session++)
        if (is_asked_about(session, table) && !strcmp(session->uuid, uuid))
            note_rows(session, table, number, strtoll(line, NULL, 10));
}

static int ask_what_is_stored(struct push *push, enum pushed_table_id table)
{
    char uuids[GROUP_SESSIONS * (UUID_DIGITS + 3) + 1] = "", *end = uuids;
    for (struct outgoing_session *session = push->group; session < push->group + push->group_size; session++) {
        session->stored_rows = 0;
        if (is_asked_about(session, table))
            end = stpcpy(stpcpy(stpcpy(end, ",'"), session->uuid), "'");
    }
    if (end == uuids)
        return 0;
    const char *number = table == PUSHED_SESSIONS ? "version" : "revision";
    AUTO(free)
    char *sql = cli_format("SELECT session, %s, count() FROM %s FINAL WHERE session IN (%s) GROUP BY session, %s",
                           number, PUSHED_TABLES[table].name, uuids + 1, number);
    char *lines = NULL;
    int err = clickhouse_ask(push->server, sql, &lines, push->why);
    while (!err && lines)
        note_stored(push, table, strsep(&lines, "\n"));
    return err;
}

static int send_table(struct push *push, enum pushed_table_id table)
{
    struct upload *upload = &push->uploads[table];
    if (!upload->rows)
        return 0;
    int err = ask_what_is_stored(push, table);
    for (struct outgoing_session *session = push->group; !err && session < push->group + push->group_size; session++) {
        bool is_sent = session->is_wanted || (session->has_new_lines && table == PUSHED_MEMORY_SITES);
        err = is_sent ? upload_session(upload, session->id, session->stored_rows, push->why) : 0;
        if (err == -EBADMSG) {
            leave_out(push, session->id, push->why->message);
            session->is_wanted = session->is_there = session->has_new_lines = false;
            err = 0;
        }
    }
    err = err ?: upload_flush(upload, push->why);
    buffer_release(&upload->batch);
    return err;
}

static int execute(struct push *push, const char *sql)
{
    return sqlite3_exec(push->db, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : database_explain_error(push->db, "read", push->why);
}

/* In one transaction, so that a session which is removed meanwhile still goes whole. */
static int push_group(struct push *push)
{
    int err = execute(push, "BEGIN") ?: list_group(push) ?: ask_what_is_stored(push, PUSHED_SESSIONS);
    for (enum pushed_table_id table = 0; table < PUSHED_TABLE_COUNT && !err; table++)
        err = send_table(push, table);
    for (size_t i = 0; i < push->group_size && !err; i++) {
        push->tally->pushed += push->group[i].is_wanted;
        push->tally->unchanged += push->group[i].is_there;
        push->tally->given_lines += push->group[i].has_new_lines;
    }
    sqlite3_exec(push->db, "ROLLBACK", NULL, NULL, NULL);
    return err;
}

static int open_uploads(struct push *push)
{
    int err = pushed_tables_create(push->db) == SQLITE_OK ? 0 : database_explain_error(push->db, "read", push->why);
    for (enum pushed_table_id table = 0; table < PUSHED_TABLE_COUNT && !err; table++)
        if (table != PUSHED_ACCESSES || push->with_accesses)
            err = upload_open(&push->uploads[table], push->server, push->db, &PUSHED_TABLES[table], push->why);
    return err;
}

int push_sessions(sqlite3 *db, struct clickhouse *server, bool with_accesses, struct push_tally *tally,
                  struct failure *why)
{
    struct push push = { .db = db, .server = server, .with_accesses = with_accesses, .tally = tally, .why = why };
    int err = open_uploads(&push);
    for (int64_t before = -1; !err && before != push.last_listed_id;) {
        before = push.last_listed_id;
        err = push_group(&push);
    }
    for (struct upload *upload = push.uploads; upload < push.uploads + PUSHED_TABLE_COUNT; upload++) {
        tally->rows += upload->sent_rows;
        tally->bytes += upload->sent_bytes;
        upload_release(upload);
    }
    return err;
}
