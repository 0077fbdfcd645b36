/* Puts chunks and the other stored blobs into one launch's rows, and reads every decoded table. */
#include "common/records.h"
#include "schema/migrate.h"
#include "tests/fuzz/events.h"
#include "tests/fuzz/round_trip.h"
#include "tests/fuzz/tables.h"

/* The kernel of tests/daemon/messages.py, with one memory site and one guard. */
static const char LAUNCH[] =
    "INSERT INTO stored_kernels (id, name, mangled_name, variant, instruction_count, instruction_bytes)"
    "  VALUES (1, '', '', '', 6, 16);"
    "INSERT INTO stored_instructions (kernel_id, pc, bb_pc, opcode) SELECT 1, 16 * key, 0, value"
    "  FROM json_each('[\"MOV\", \"LDG\", \"BAR\", \"MOV\", \"BRA\", \"EXIT\"]');"
    "INSERT INTO stored_layouts VALUES (1, 1, 0, 4294967295, X'01000000020000000200000001000000',"
    "  X'1000000000000000000000000400000001000000', X'40000000');"
    "INSERT INTO stored_launches (id, session_id, process_id, seq, finished, kernel_id, grid_x, grid_y, grid_z, "
    "block_x,"
    "  block_y, block_z, queued_ns, instrumented, layout_id, truncated) VALUES (1, 1, 1, 0, 1, 1, 1, 1, 1, 32, 1, 1, "
    "5, 1, 1, 0);"
    "INSERT INTO stored_allocations (session_id, process_id, kind, address, size, start_ns)"
    "  VALUES (1, 1, 'device', 4096, 4096, 1), (1, 1, 'device', 1 << 40, 1 << 47, 1);"
    "INSERT INTO stored_probe_names VALUES (1, 1, 0, 'event', 1), (1, 2, 1, '%d', 1);";

/* An event's number picks one. ?1 is its payload, ?2 that number, and ?3 the records of a chunk. */
#define ADD_CHUNK "INSERT INTO stored_chunks (launch_id, kind, record_count, data) VALUES (1, ?2, ?3, ?1)"
static const char *const CHANGES[] = {
    "UPDATE stored_probe_names SET text = CAST(?1 AS TEXT) WHERE kind = 2",
    [STREAM_ACCESSES] = ADD_CHUNK,
    [STREAM_BLOCKS] = ADD_CHUNK,
    [STREAM_VALUES] = ADD_CHUNK,
    [STREAM_WARPS] = ADD_CHUNK,
    [STREAM_EVENTS] = ADD_CHUNK,
    "REPLACE INTO stored_launch_counts VALUES (1, ?1, NULL)",
    "UPDATE stored_launch_counts SET guards = ?1",
    "REPLACE INTO stored_launch_memory VALUES (1, ?1)",
    "UPDATE stored_layouts SET lengths = ?1",
    "UPDATE stored_layouts SET memory_sites = ?1",
    "UPDATE stored_layouts SET guarded_pcs = ?1",
};

static sqlite3 *db;
static sqlite3_stmt *changes[LENGTH_OF(CHANGES)];
static struct buffer reads;
static struct access_codec *codec;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    int version = 0;
    int result = sqlite3_open(":memory:", &db) ?: migrate_to_current(db, &version) ?: sqlite3_exec(db, LAUNCH, NULL, NULL, NULL);
    for (size_t i = 0; i < LENGTH_OF(CHANGES); i++)
        result = result ?: sqlite3_prepare_v2(db, CHANGES[i], -1, &changes[i], NULL);
    assert(result == SQLITE_OK);
    statements_prepare_decoding(db, &reads);
    codec = access_codec_new();
    return 0;
}

static bool is_chunk(uint32_t number)
{
    return number % LENGTH_OF(CHANGES) >= STREAM_ACCESSES && number % LENGTH_OF(CHANGES) < STREAM_END;
}

/* Returns its number of records. Whatever the decoder gives, the encoder must take. */
static uint32_t check_chunk(struct bytes chunk)
{
    struct access_batch batch;
    if (access_chunk_decode(codec, chunk, &batch) != 0)
        return 0;
    bool is_encoded = round_trip(&batch);
    assert(is_encoded);
    return batch.count;
}

static void store(struct capture_event event)
{
    size_t number = event.connection % LENGTH_OF(CHANGES);
    sqlite3_bind_blob(changes[number], 1, event.payload.data, (int)event.payload.size, SQLITE_TRANSIENT);
    if (is_chunk(number)) {
        sqlite3_bind_int(changes[number], 2, (int)number);
        sqlite3_bind_int64(changes[number], 3, check_chunk(event.payload));
    }
    int result = sqlite3_step(changes[number]);
    assert(result == SQLITE_DONE);
    sqlite3_reset(changes[number]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct events events = events_split(data, size);
    sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
    for (size_t i = 0; i < events.count; i++)
        store(events.all[i]);
    statements_run(&reads);
    sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    return 0;
}

static void mutate_blob(uint32_t connection, struct buffer *payload)
{
    (is_chunk(connection) ? mutate_chunk : mutate_buffer)(payload);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return events_mutate(data, size, max_size, seed, mutate_blob);
}
