-- Spreads sessions over the shards of a cluster named `gputrace` in remote_servers. Run tables.sql on every shard, then
-- this on each server that takes pushes or queries, and push to http://HOST:8123/?database=gputrace_all.
--
-- All rows of a session must go to one shard, whose views then need no other. So keep the sharding key.

CREATE DATABASE IF NOT EXISTS gputrace_all;

-- What push writes to.
CREATE TABLE IF NOT EXISTS gputrace_all.stored_sessions AS gputrace.stored_sessions
ENGINE = Distributed(gputrace, gputrace, stored_sessions, cityHash64(session));

CREATE TABLE IF NOT EXISTS gputrace_all.stored_launches AS gputrace.stored_launches
ENGINE = Distributed(gputrace, gputrace, stored_launches, cityHash64(session));

CREATE TABLE IF NOT EXISTS gputrace_all.stored_instruction_counts AS gputrace.stored_instruction_counts
ENGINE = Distributed(gputrace, gputrace, stored_instruction_counts, cityHash64(session));

CREATE TABLE IF NOT EXISTS gputrace_all.stored_memory_sites AS gputrace.stored_memory_sites
ENGINE = Distributed(gputrace, gputrace, stored_memory_sites, cityHash64(session));

CREATE TABLE IF NOT EXISTS gputrace_all.stored_diagnostics AS gputrace.stored_diagnostics
ENGINE = Distributed(gputrace, gputrace, stored_diagnostics, cityHash64(session));

CREATE TABLE IF NOT EXISTS gputrace_all.stored_accesses AS gputrace.stored_accesses
ENGINE = Distributed(gputrace, gputrace, stored_accesses, cityHash64(session));

-- What to query: the shards' views.
CREATE TABLE IF NOT EXISTS gputrace_all.sessions AS gputrace.stored_sessions
ENGINE = Distributed(gputrace, gputrace, sessions);

CREATE TABLE IF NOT EXISTS gputrace_all.launches AS gputrace.stored_launches
ENGINE = Distributed(gputrace, gputrace, launches);

CREATE TABLE IF NOT EXISTS gputrace_all.instruction_counts AS gputrace.stored_instruction_counts
ENGINE = Distributed(gputrace, gputrace, instruction_counts);

CREATE TABLE IF NOT EXISTS gputrace_all.memory_sites AS gputrace.stored_memory_sites
ENGINE = Distributed(gputrace, gputrace, memory_sites);

CREATE TABLE IF NOT EXISTS gputrace_all.diagnostics AS gputrace.stored_diagnostics
ENGINE = Distributed(gputrace, gputrace, diagnostics);

CREATE TABLE IF NOT EXISTS gputrace_all.accesses AS gputrace.stored_accesses
ENGINE = Distributed(gputrace, gputrace, accesses);
