/* Writes each column as the server's own table declares it, so the DDL is the one place that has the types. */
#include "client/push/upload.h"

#include <errno.h>
#include <string.h>

#include "client/cli.h"

/* Far below the million rows at which ClickHouse would split an insert, so a session's part of it is all or nothing. */
enum {
    BATCH_BYTES = 16 << 20
};

/* Each line of `description` starts with a name and a type. */
static bool find_type(const char *description, const char *column, struct column_type *type)
{
    AUTO(free) char *lines = cli_format("\n%s", description);
    AUTO(free) char *start = cli_format("\n%s\t", column);
    char *name = strstr(lines, start);
    if (!name)
        return false;
    name += strlen(start);
    name[strcspn(name, "\t\n")] = '\0';
    return row_binary_parse_type(name, type);
}

int upload_open(struct upload *upload, struct clickhouse *server, sqlite3 *db, const struct pushed_table *table,
                struct failure *why)
{
    *upload = (struct upload){ .server = server, .table = table };
    if (sqlite3_prepare_v2(db, table->query, -1, &upload->rows, NULL) != SQLITE_OK)
        return database_explain_error(db, "read", why);
    AUTO(free) char *question = cli_format("DESCRIBE TABLE %s", table->name);
    char *description = NULL;
    int err = clickhouse_ask(server, question, &description, why);
    if (err)
        return err;
    int count = sqlite3_column_count(upload->rows);
    upload->types = cli_allocated(calloc((size_t)count, sizeof *upload->types));
    AUTO(free) char *names = NULL;
    for (int i = 0; i < count; i++) {
        const char *name = sqlite3_column_name(upload->rows, i);
        if (!find_type(description, name, &upload->types[i]))
            return FAIL(why, -EINVAL,
                        "%s at %s has no column %s of a type that push writes; compare it with "
                        "share/gputrace/clickhouse/tables.sql",
                        table->name, server->address->server, name);
        AUTO(free) char *before = names;
        names = cli_format("%s%s`%s`", before ?: "", before ? "," : "", name);
    }
    upload->statement = cli_format("INSERT INTO %s (%s) FORMAT RowBinary", table->name, names ?: "");
    return 0;
}

static int append_row(struct upload *upload, struct failure *why)
{
    size_t row_start = upload->batch.size;
    for (int i = 0, count = sqlite3_column_count(upload->rows); i < count; i++) {
        int err = row_binary_append(&upload->batch, upload->types[i], upload->rows, i);
        if (!err)
            continue;
        upload->batch.size = row_start;
        return err == -ENOMEM ? FAIL(why, err, "out of memory")
                              : FAIL(why, -EBADMSG, "the column %s of %s cannot hold one of its values",
                                     sqlite3_column_name(upload->rows, i), upload->table->name);
    }
    upload->sent_rows++;
    return upload->batch.size < BATCH_BYTES ? 0 : upload_flush(upload, why);
}

int upload_session(struct upload *upload, int64_t session_id, int64_t skipped, struct failure *why)
{
    sqlite3_bind_int64(upload->rows, 1, session_id);
    int err = 0;
    for (int64_t row = 0; !err && sqlite3_step(upload->rows) == SQLITE_ROW; row++)
        err = row < skipped ? 0 : append_row(upload, why);
    if (sqlite3_reset(upload->rows) == SQLITE_OK || err)
        return err;
    return FAIL(why, -EBADMSG, "it cannot be read (%s)", sqlite3_errmsg(sqlite3_db_handle(upload->rows)));
}

int upload_flush(struct upload *upload, struct failure *why)
{
    struct bytes rows = buffer_bytes(&upload->batch);
    upload->batch.size = 0;
    upload->sent_bytes += (int64_t)rows.size;
    return rows.size ? clickhouse_insert(upload->server, upload->statement, rows, why) : 0;
}

void upload_release(struct upload *upload)
{
    sqlite3_finalize(upload->rows);
    free(upload->types);
    free(upload->statement);
    buffer_release(&upload->batch);
}
