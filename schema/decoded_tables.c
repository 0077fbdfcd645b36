/* The one SQLite module behind every virtual table: it picks the stored rows by launch and hands them to a decoder. */
#include "schema/decoded_tables.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"
#include "schema/decoder.h"
#include "schema/format.h"

enum {
    COLUMN_LAUNCH_ID = 0
};

struct table {
    sqlite3_vtab base;
    sqlite3 *db;
    const struct decoder *decoder;
};

struct cursor {
    sqlite3_vtab_cursor base;
    const struct decoder *decoder;
    void *state;
    struct source_row source;
    int64_t launch_id;
    int64_t row_id;
    bool at_end;
};

static int64_t read_pragma(sqlite3 *db, const char *pragma)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, pragma, -1, &statement, NULL);
    int64_t value = statement && sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return value;
}

/* The extension can be loaded over any file. */
static char *describe_wrong_format(sqlite3 *db, const char *table_name)
{
    if (read_pragma(db, "PRAGMA main.application_id") != FORMAT_APPLICATION_ID)
        return sqlite3_mprintf("%s needs a gputrace database as the main database", table_name);
    if (read_pragma(db, "PRAGMA main.user_version") > FORMAT_VERSION)
        return sqlite3_mprintf("this database has a newer format; load a newer gputrace-sqlite.so");
    return NULL;
}

static int table_connect(sqlite3 *db, void *module_data, int argc, const char *const *argv, sqlite3_vtab **out,
                         char **error)
{
    (void)argc, (void)argv;
    const struct decoder *decoder = module_data;
    *error = describe_wrong_format(db, decoder->table_name);
    if (*error)
        return SQLITE_ERROR;
    int result = sqlite3_declare_vtab(db, decoder->declaration);
    if (result != SQLITE_OK)
        return result;
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    struct table *table = malloc(sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    *table = (struct table){ .db = db, .decoder = decoder };
    *out = &table->base;
    return SQLITE_OK;
}

static int table_disconnect(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static const char *launch_comparison(const struct sqlite3_index_constraint *constraint)
{
    if (!constraint->usable || constraint->iColumn != COLUMN_LAUNCH_ID)
        return NULL;
    switch (constraint->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        return "=";
    case SQLITE_INDEX_CONSTRAINT_NE:
        return "!=";
    case SQLITE_INDEX_CONSTRAINT_GT:
        return ">";
    case SQLITE_INDEX_CONSTRAINT_GE:
        return ">=";
    case SQLITE_INDEX_CONSTRAINT_LT:
        return "<";
    case SQLITE_INDEX_CONSTRAINT_LE:
        return "<=";
    default:
        return NULL;
    }
}

/* Hands each condition on launch_id to the source query, and returns how many launches that may leave. */
static double take_launch_conditions(sqlite3_index_info *plan, sqlite3_str *query)
{
    /* So many that a join always finds its launches first, and decodes only those. */
    double launches = 1e9;
    int arguments = 0;
    for (int i = 0; i < plan->nConstraint; i++) {
        const char *comparison = launch_comparison(&plan->aConstraint[i]);
        if (!comparison)
            continue;
        sqlite3_str_appendf(query, " AND launch_id %s ?", comparison);
        plan->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){ .argvIndex = ++arguments, .omit = true };
        if (plan->aConstraint[i].op != SQLITE_INDEX_CONSTRAINT_NE)
            launches = plan->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ ? 1 : MAX(launches / 10, 1);
    }
    return launches;
}

/* The plan's string is the source query, and its number the columns used. */
static int table_best_index(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    static const double ROWS_PER_LAUNCH = 1e5;
    const struct table *table = (struct table *)base;
    sqlite3_str *query = sqlite3_str_new(table->db);
    sqlite3_str_appendall(query, table->decoder->source_query);
    plan->estimatedCost = take_launch_conditions(plan, query) * ROWS_PER_LAUNCH;
    sqlite3_str_appendf(query, " ORDER BY %s", table->decoder->source_order);
    plan->estimatedRows = (sqlite3_int64)plan->estimatedCost;
    plan->orderByConsumed =
        plan->nOrderBy == 1 && plan->aOrderBy[0].iColumn == COLUMN_LAUNCH_ID && !plan->aOrderBy[0].desc;
    plan->idxNum = (int)(plan->colUsed & INT32_MAX);
    plan->idxStr = sqlite3_str_finish(query);
    plan->needToFreeIdxStr = true;
    return plan->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;
    cursor->decoder = ((struct table *)table)->decoder;
    cursor->state = calloc(1, cursor->decoder->state_bytes);
    if (!cursor->state) {
        free(cursor);
        return SQLITE_NOMEM;
    }
    *out = &cursor->base;
    return SQLITE_OK;
}

static int cursor_close(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    sqlite3_finalize(cursor->source.statement);
    cursor->decoder->release(cursor->state);
    free(cursor->state);
    free(cursor);
    return SQLITE_OK;
}

/* Takes `message`, which comes from sqlite3_mprintf. */
static int cursor_fail(struct cursor *cursor, int result, char *message)
{
    sqlite3_free(cursor->base.pVtab->zErrMsg);
    cursor->base.pVtab->zErrMsg = message;
    return result;
}

static int cursor_fail_as_source(struct cursor *cursor, int result)
{
    sqlite3 *db = ((struct table *)cursor->base.pVtab)->db;
    const char *message = sqlite3_errmsg(db);
    const char *cause =
        strstr(message, "no such ")
            ? "; an earlier development build of gputrace wrote this file, so load that build's extension"
            : "";
    return cursor_fail(cursor, result, sqlite3_mprintf("%s%s", message, cause));
}

static int cursor_decode_source(struct cursor *cursor)
{
    int64_t launch_id = sqlite3_column_int64(cursor->source.statement, SOURCE_LAUNCH_ID);
    uint64_t source_id = sqlite3_column_int64(cursor->source.statement, SOURCE_ROW_ID);
    cursor->source.starts_launch = launch_id != cursor->launch_id;
    cursor->launch_id = launch_id;
    /* SQLite drops the repeats of an OR by row id, so a row must have the same one in every scan. */
    cursor->row_id = (int64_t)(source_id << (DECODED_ROW_BITS + cursor->decoder->more_row_bits));
    int err = cursor->decoder->load(cursor->state, &cursor->source);
    if (err == -ENOMEM)
        return SQLITE_NOMEM;
    if (err)
        return cursor_fail(
            cursor, SQLITE_CORRUPT_VTAB,
            sqlite3_mprintf("the %s of launch %lld are damaged, as by a failing disk or a bad copy; "
                            "leave that launch out (in SQL, launch_id != %lld), or trace the program again",
                            cursor->decoder->source_noun, (long long)launch_id, (long long)launch_id));
    return SQLITE_OK;
}

static int cursor_next_source(struct cursor *cursor)
{
    do {
        int result = sqlite3_step(cursor->source.statement);
        cursor->at_end = result != SQLITE_ROW;
        if (cursor->at_end)
            return result == SQLITE_DONE ? SQLITE_OK : cursor_fail_as_source(cursor, result);
        result = cursor_decode_source(cursor);
        if (result != SQLITE_OK)
            return result;
    } while (!cursor->decoder->step(cursor->state));
    return SQLITE_OK;
}

/* A join starts a scan for every launch, always with the same query. */
static int cursor_prepare_source(struct cursor *cursor, const char *query)
{
    sqlite3_stmt **statement = &cursor->source.statement;
    if (*statement && strcmp(sqlite3_sql(*statement), query) == 0)
        return sqlite3_reset(*statement);
    sqlite3_finalize(*statement);
    return sqlite3_prepare_v2(((struct table *)cursor->base.pVtab)->db, query, -1, statement, NULL);
}

static int cursor_filter(sqlite3_vtab_cursor *base, int columns_used, const char *query, int argc, sqlite3_value **argv)
{
    struct cursor *cursor = (struct cursor *)base;
    int result = cursor_prepare_source(cursor, query);
    for (int i = 0; i < argc && result == SQLITE_OK; i++)
        result = sqlite3_bind_value(cursor->source.statement, i + 1, argv[i]);
    if (result != SQLITE_OK)
        return cursor_fail_as_source(cursor, result);
    cursor->source.columns_used = columns_used;
    cursor->launch_id = 0;
    return cursor_next_source(cursor);
}

static int cursor_next(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    cursor->row_id++;
    return cursor->decoder->step(cursor->state) ? SQLITE_OK : cursor_next_source(cursor);
}

static int cursor_at_end(sqlite3_vtab_cursor *base)
{
    return ((struct cursor *)base)->at_end;
}

static int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    if (column == COLUMN_LAUNCH_ID)
        sqlite3_result_int64(result, cursor->launch_id);
    else
        cursor->decoder->column(cursor->state, column, result);
    return SQLITE_OK;
}

static int cursor_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *row_id)
{
    *row_id = ((struct cursor *)base)->row_id;
    return SQLITE_OK;
}

/* With no xCreate, a table exists under the module's name and nothing is written to the file. */
static const sqlite3_module MODULE = {
    .xConnect = table_connect,
    .xBestIndex = table_best_index,
    .xDisconnect = table_disconnect,
    .xOpen = cursor_open,
    .xClose = cursor_close,
    .xFilter = cursor_filter,
    .xNext = cursor_next,
    .xEof = cursor_at_end,
    .xColumn = cursor_column,
    .xRowid = cursor_row_id,
};

int decoded_tables_register(sqlite3 *db)
{
    static const struct decoder *const DECODERS[] = { &ACCESSES_DECODER,         &LANE_ACCESSES_DECODER,
                                                      &SECTOR_ACCESSES_DECODER,  &INSTRUCTION_TRACE_DECODER,
                                                      &REGISTER_VALUES_DECODER,  &PROBE_EVENTS_DECODER,
                                                      &LAUNCH_COUNTS_DECODER,    &LAUNCH_MEMORY_DECODER,
                                                      &ALLOCATION_CHECKS_DECODER };
    int result = SQLITE_OK;
    for (size_t i = 0; i < LENGTH_OF(DECODERS) && result == SQLITE_OK; i++)
        result = sqlite3_create_module(db, DECODERS[i]->table_name, &MODULE, (void *)DECODERS[i]);
    return result;
}
