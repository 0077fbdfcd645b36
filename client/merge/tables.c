/* A table that is added to the schema needs a line here. */
#include "client/merge/tables.h"

#define OF_KERNEL OWNER_KERNEL, "kernel_id = ?1", NULL
#define OF_LINES OWNER_LINES, "kernel_id = ?1", NULL
#define OF_SESSION OWNER_SESSION, "session_id = ?1", NULL
#define OF_PARENT(column, table) OWNER_SESSION, column " IN (SELECT id FROM " table " WHERE session_id = ?1)", NULL
#define OF_PROCESS OF_PARENT("process_id", "stored_processes")
#define OF_LAUNCH OF_PARENT("launch_id", "stored_launches")
#define OF_TOTALS OF_PARENT("totals_id", "stored_totals")

static const char MATCH_DEVICE[] = "SELECT id FROM stored_devices WHERE (uuid, name, arch) = (:uuid, :name, :arch)";

/* One of another size is no match, and then cannot be added either. */
static const char MATCH_KERNEL[] =
    "UPDATE stored_kernels SET arch = ifnull(arch, :arch), registers = ifnull(registers, :registers),"
    "  instruction_count = ifnull(instruction_count, :instruction_count),"
    "  instruction_bytes = ifnull(instruction_bytes, :instruction_bytes),"
    "  machine_code = ifnull(machine_code, :machine_code), short_name = ifnull(short_name, :short_name),"
    "  line_table_hash = ifnull(line_table_hash, :line_table_hash),"
    "  line_sequences = ifnull(line_sequences, :line_sequences) "
    "WHERE (mangled_name, variant) = (:mangled_name, :variant)"
    "  AND ifnull((instruction_count, instruction_bytes) = (:instruction_count, :instruction_bytes), TRUE) "
    "RETURNING id";

static const char MATCH_LAYOUT[] =
    "SELECT id FROM stored_layouts WHERE (kernel_id, first_pc, end_pc, lengths, memory_sites, guarded_pcs) ="
    "  (:kernel_id, :first_pc, :end_pc, :lengths, :memory_sites, :guarded_pcs)";

const struct merged_table MERGED_TABLES[] = {
    { "stored_devices", OWNER_FILE, "TRUE", MATCH_DEVICE },
    { "stored_line_tables", OWNER_FILE, "TRUE", "SELECT id FROM stored_line_tables WHERE hash = :hash" },
    { "stored_kernels", OWNER_FILE, "TRUE", MATCH_KERNEL },
    { "stored_layouts", OWNER_FILE, "TRUE", MATCH_LAYOUT },
    { "stored_instructions", OF_KERNEL },
    { "stored_frames", OF_LINES },
    { "stored_source_files", OF_LINES },
    { "stored_source_lines", OF_LINES },
    { "stored_basic_blocks", OF_KERNEL },
    { "stored_edges", OF_KERNEL },
    { "stored_sessions", OWNER_SESSION, "id = ?1", NULL },
    { "stored_processes", OF_SESSION },
    { "stored_probe_names", OF_PROCESS },
    { "stored_call_sites", OF_PROCESS },
    { "stored_launches", OF_SESSION },
    { "stored_launch_totals", OF_SESSION },
    { "stored_launch_counts", OF_LAUNCH },
    { "stored_launch_memory", OF_LAUNCH },
    { "stored_warps", OF_LAUNCH },
    { "stored_thread_counts", OF_LAUNCH },
    { "stored_probe_counters", OF_LAUNCH },
    { "stored_positions", OF_LAUNCH },
    { "stored_chunks", OF_LAUNCH },
    { "stored_totals", OF_SESSION },
    { "stored_block_totals", OF_TOTALS },
    { "stored_guard_totals", OF_TOTALS },
    { "stored_site_totals", OF_TOTALS },
    { "stored_ranges", OF_SESSION },
    { "stored_copies", OF_SESSION },
    { "stored_allocations", OF_SESSION },
    { "stored_diagnostics", OF_SESSION },
};
