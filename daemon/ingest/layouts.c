/* Packs a Code message's layout into blobs. All processes that measure a kernel alike share the row. */
#include "daemon/ingest/layouts.h"

/* Both move `*next` past what they write. */
static struct bytes pack_words(uint32_t **next, const uint32_t *words, size_t count)
{
    struct bytes blob = { (uint8_t *)*next, count * sizeof *words };
    for (size_t i = 0; i < count; i++)
        *(*next)++ = htole32(words[i]);
    return blob;
}

static struct bytes pack_sites(uint32_t **next, const Wire__Code *code)
{
    struct bytes blob = { (uint8_t *)*next, 0 };
    for (size_t i = 0; i < code->n_memory_sites; i++) {
        const Wire__MemorySite *site = code->memory_sites[i];
        uint32_t words[SITE_WORD_COUNT] = {
            [SITE_PC] = site->pc,
            [SITE_SPACE] = site->space,
            [SITE_KIND] = site->kind,
            [SITE_WIDTH] = site->width,
            [SITE_HAS_COST] = site->has_cost != 0,
        };
        blob.size += pack_words(next, words, SITE_WORD_COUNT).size;
    }
    return blob;
}

static struct layout *layout_new(int64_t kernel_id, const Wire__Code *code)
{
    size_t word_count = code->n_counting_block_lengths + code->n_memory_sites * SITE_WORD_COUNT + code->n_guarded_pcs;
    struct layout *layout = calloc(1, sizeof *layout + word_count * sizeof *layout->words);
    if (!layout)
        return NULL;
    layout->kernel_id = kernel_id;
    layout->instruction_bytes = code->instruction_bytes;
    layout->first_pc = code->selected_first_pc;
    layout->end_pc = code->selected_end_pc;
    uint32_t *next = layout->words;
    layout->lengths = pack_words(&next, code->counting_block_lengths, code->n_counting_block_lengths);
    layout->sites = pack_sites(&next, code);
    layout->guarded_pcs = pack_words(&next, code->guarded_pcs, code->n_guarded_pcs);
    return layout;
}

static int run_on_layout(struct store *store, const char *sql, struct layout *layout)
{
    return STORE_RUN(store, &layout->id, sql, sql_int(layout->kernel_id), sql_int(layout->first_pc),
                     sql_int(layout->end_pc), sql_bytes(layout->lengths), sql_bytes(layout->sites),
                     sql_bytes(layout->guarded_pcs));
}

#define LAYOUT_COLUMNS "(kernel_id, first_pc, end_pc, lengths, memory_sites, guarded_pcs)"

/* A unique index would keep a second copy of the blobs. */
int layouts_add(struct store *store, int64_t kernel_id, const Wire__Code *code, struct layout **out)
{
    AUTO(free) struct layout *layout = layout_new(kernel_id, code);
    if (!layout)
        return STORE_OUT_OF_MEMORY(store);
    int err =
        run_on_layout(store, "SELECT id FROM stored_layouts WHERE " LAYOUT_COLUMNS " = (?, ?, ?, ?, ?, ?)", layout);
    if (!err && !layout->id)
        err = run_on_layout(store, "INSERT INTO stored_layouts " LAYOUT_COLUMNS " VALUES (?, ?, ?, ?, ?, ?)", layout);
    if (!err)
        *out = TAKE(layout);
    return err;
}
