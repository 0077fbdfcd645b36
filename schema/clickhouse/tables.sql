-- The tables that `gputrace push` fills, and the views to query. Run it on every server:
--     clickhouse-client --multiquery < tables.sql
--
-- A row that was sent twice stays in a stored_ table until ClickHouse merges its parts, and so do the rows of a push
-- that was cut off. The views show each row once, and only those of whole sessions.

CREATE DATABASE IF NOT EXISTS gputrace;

-- `version` grows with a later state of the session, and when its accesses are added.
CREATE TABLE IF NOT EXISTS gputrace.stored_sessions (
    session           String,
    day               Date,
    version           UInt64,
    command           String,
    host              String,
    user              String,
    job_id            Nullable(String),
    run_id            Nullable(String),
    rank              Nullable(Int32),
    collect           String,
    selection         String,
    start_ns          Int64,
    end_ns            Nullable(Int64),
    exit_status       Nullable(Int32),
    signal            Nullable(Int32),
    state             String,
    launch_count      UInt64,
    record_count      UInt64,
    lost_record_count UInt64,
    stored_bytes      UInt64,
    has_accesses      UInt8
) ENGINE = ReplacingMergeTree(version)
PARTITION BY toYYYYMM(day)
ORDER BY session;

-- A kernel's launches lie together, so that what they share compresses to almost nothing.
CREATE TABLE IF NOT EXISTS gputrace.stored_launches (
    session                     String,
    day                         Date,
    revision                    UInt64,
    user                        String,
    job_id                      Nullable(String),
    run_id                      Nullable(String),
    process                     UInt32,
    host                        String,
    pid                         Int32,
    rank                        Nullable(Int32),
    kernel_id                   UInt64,
    kernel_name                 String,
    arch                        Nullable(String),
    registers                   Nullable(UInt32),
    seq                         UInt64,
    device_name                 Nullable(String),
    device_uuid                 Nullable(String),
    stream                      Nullable(UInt64),
    graph_id                    Nullable(UInt32),
    graph_launch                Nullable(UInt64),
    graph_node                  Nullable(UInt64),
    range_name                  Nullable(String),
    grid_x                      UInt32,
    grid_y                      UInt32,
    grid_z                      UInt32,
    block_x                     UInt32,
    block_y                     UInt32,
    block_z                     UInt32,
    shared_bytes                Nullable(UInt32),
    queued_ns                   Nullable(Int64),
    start_ns                    Nullable(Int64),
    duration_ns                 Nullable(Int64),
    finished                    UInt8,
    instrumented                UInt8,
    skip_reason                 Nullable(String),
    records                     Nullable(UInt64),
    records_lost                Nullable(UInt64),
    truncated                   UInt8,
    warp_instructions           Nullable(UInt64),
    thread_instructions         Nullable(UInt64),
    enabled_warp_instructions   Nullable(UInt64),
    enabled_thread_instructions Nullable(UInt64)
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toYYYYMM(day)
ORDER BY (session, kernel_id, process, seq);

CREATE TABLE IF NOT EXISTS gputrace.stored_instruction_counts (
    session              String,
    day                  Date,
    revision             UInt64,
    user                 String,
    job_id               Nullable(String),
    run_id               Nullable(String),
    process              UInt32,
    host                 String,
    pid                  Int32,
    rank                 Nullable(Int32),
    kernel_id            UInt64,
    kernel_name          String,
    pc                   UInt32,
    opcode               String,
    launches             UInt64,
    warp_count           UInt64,
    thread_count         UInt64,
    enabled_warp_count   Nullable(UInt64),
    enabled_thread_count Nullable(UInt64)
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toYYYYMM(day)
ORDER BY (session, kernel_id, process, pc);

CREATE TABLE IF NOT EXISTS gputrace.stored_memory_sites (
    session          String,
    day              Date,
    revision         UInt64,
    user             String,
    job_id           Nullable(String),
    run_id           Nullable(String),
    process          UInt32,
    host             String,
    pid              Int32,
    rank             Nullable(Int32),
    kernel_id        UInt64,
    kernel_name      String,
    pc               UInt32,
    opcode           String,
    file             Nullable(String),
    line             Nullable(UInt32),
    space            String,
    kind             String,
    width            Nullable(UInt32),
    launches         UInt64,
    requests         UInt64,
    lanes            UInt64,
    bytes            Nullable(UInt64),
    sectors          Nullable(UInt64),
    ideal_sectors    Nullable(UInt64),
    wavefronts       Nullable(UInt64),
    ideal_wavefronts Nullable(UInt64)
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toYYYYMM(day)
ORDER BY (session, kernel_id, process, pc, space, kind);

CREATE TABLE IF NOT EXISTS gputrace.stored_diagnostics (
    session  String,
    day      Date,
    revision UInt64,
    severity String,
    cause    String,
    message  String,
    count    UInt64
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toYYYYMM(day)
ORDER BY (session, severity, cause, message);

CREATE TABLE IF NOT EXISTS gputrace.stored_accesses (
    session        String,
    day            Date,
    revision       UInt64,
    process        UInt32,
    launch_seq     UInt64,
    kernel_id      UInt64,
    block          UInt64,
    warp           UInt16,
    seq            UInt64,
    pc             UInt32,
    mask           UInt32,
    space          String,
    kind           String,
    width          Nullable(UInt32),
    address        Nullable(UInt64),
    sm             Nullable(UInt32),
    time_ns        Nullable(Int64),
    cluster_rank   Nullable(UInt8),
    multicast      Nullable(UInt32),
    descriptor     Nullable(UInt64),
    coordinates    Nullable(String),
    im2col_offsets Nullable(String)
) ENGINE = ReplacingMergeTree(revision)
PARTITION BY toYYYYMM(day)
ORDER BY (session, process, launch_seq, block, warp, seq);

CREATE VIEW IF NOT EXISTS gputrace.sessions AS
SELECT * FROM gputrace.stored_sessions FINAL;

CREATE VIEW IF NOT EXISTS gputrace.launches AS
SELECT * FROM gputrace.stored_launches FINAL
WHERE session IN (SELECT session FROM gputrace.stored_sessions);

CREATE VIEW IF NOT EXISTS gputrace.instruction_counts AS
SELECT * FROM gputrace.stored_instruction_counts FINAL
WHERE session IN (SELECT session FROM gputrace.stored_sessions);

CREATE VIEW IF NOT EXISTS gputrace.memory_sites AS
SELECT * FROM gputrace.stored_memory_sites FINAL
WHERE session IN (SELECT session FROM gputrace.stored_sessions);

CREATE VIEW IF NOT EXISTS gputrace.diagnostics AS
SELECT * FROM gputrace.stored_diagnostics FINAL
WHERE session IN (SELECT session FROM gputrace.stored_sessions);

CREATE VIEW IF NOT EXISTS gputrace.accesses AS
SELECT * FROM gputrace.stored_accesses FINAL
WHERE session IN (SELECT session FROM gputrace.stored_sessions FINAL WHERE has_accesses);
