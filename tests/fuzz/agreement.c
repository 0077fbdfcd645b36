/* Changes only sizes and what follows from them, so that the indexes and figures stay as the mutation left them. */
#include "tests/fuzz/agreement.h"

#include "common/memory_figures.h"
#include "proto/launch_counts.h"
#include "schema/launch_figures.h"
#include "tests/fuzz/draft.h"

enum {
    MOST_BLOCKS = 256,
    MOST_CODE_BYTES = 4096,
};

/* Returns how many blocks the blob has. Those past its end are zero. */
static size_t decode_counts(struct bytes blob, struct block_count counts[MOST_BLOCKS])
{
    size_t varints = 0;
    for (size_t i = 1; i < blob.size; i++)
        varints += blob.data[i] < 0x80;
    size_t count = MIN(varints / 2, MOST_BLOCKS);
    launch_counts_decode(blob, counts, count);
    return count;
}

static void encode_counts(struct buffer *blob, const struct block_count *counts, size_t count)
{
    blob->size = 0;
    int err = launch_counts_encode(blob, counts, count);
    assert(!err);
}

void mutate_counts(struct buffer *blob)
{
    struct block_count counts[MOST_BLOCKS] = { 0 };
    size_t count = decode_counts(buffer_bytes(blob), counts);
    if (!count || one_in(8)) {
        mutate_buffer(blob);
        return;
    }
    struct block_count *block = &counts[pick_below(count)];
    uint64_t *number = one_in(2) ? &block->warps : &block->threads;
    if (one_in(2))
        *number = pick_extreme();
    else
        mutate_number(number, sizeof *number);
    for (size_t i = one_in(2) ? 0 : count; i < count; i++)
        counts[i] = *block;
    encode_counts(blob, counts, count);
}

/* The last block takes whatever instructions are left. */
static void fit_code(Wire__Code *code)
{
    size_t covered = 0;
    for (size_t i = 0; i < code->n_blocks && covered < code->n_opcodes; i++) {
        Wire__BasicBlock *block = code->blocks[i];
        block->pc = covered * code->instruction_bytes;
        size_t left = code->n_opcodes - covered;
        block->length = i + 1 == code->n_blocks ? left : MIN(block->length, left);
        covered += block->length;
        code->n_blocks = covered == code->n_opcodes ? i + 1 : code->n_blocks;
    }
    size_t size = MIN(code->n_opcodes * code->instruction_bytes, MOST_CODE_BYTES);
    code->machine_code =
        (ProtobufCBinaryData){ size, draft_resize(code->machine_code.data, code->machine_code.len, size) };
}

static void fit_figures(uint64_t **figures, size_t *count, size_t new_count)
{
    *figures = draft_resize(*figures, *count * sizeof **figures, new_count * sizeof **figures);
    *count = new_count;
}

static void fit_launch(Wire__Launch *launch, const Wire__Code *code)
{
    struct block_count counts[MOST_BLOCKS] = { 0 };
    AUTO(buffer_release) struct buffer blob = { 0 };
    decode_counts((struct bytes){ launch->counts.data, launch->counts.len }, counts);
    encode_counts(&blob, counts, MIN(code->n_counting_block_lengths, MOST_BLOCKS));
    launch->counts = (ProtobufCBinaryData){ blob.size, draft_resize(blob.data, blob.size, blob.size) };
    fit_figures(&launch->memory, &launch->n_memory,
                launch->memory_is_measured ? code->n_memory_sites * MEMORY_FIGURE_COUNT : 0);
    fit_figures(&launch->guards, &launch->n_guards,
                launch->guards_are_measured ? code->n_guarded_pcs * GUARD_FIGURE_COUNT : 0);
}

static void fit_launches(const Wire__LaunchBatch *batch, Wire__Kernel *const *kernels, size_t kernel_count)
{
    for (size_t i = 0; i < batch->n_launches; i++) {
        size_t newest = kernel_count;
        while (newest && kernels[newest - 1]->id != batch->launches[i]->kernel_id)
            newest--;
        if (newest)
            fit_launch(batch->launches[i], kernels[newest - 1]->code);
    }
}

void events_make_agree(struct events *events)
{
    Wire__Kernel *kernels[LENGTH_OF(events->all)];
    size_t kernel_count = 0;
    for (struct capture_event *event = events->all; event < events->all + events->count; event++) {
        Wire__Envelope *envelope = draft_unpack(&wire__envelope__descriptor, event->payload);
        if (envelope && envelope->body_case == WIRE__ENVELOPE__BODY_KERNEL && envelope->kernel->code)
            fit_code((kernels[kernel_count++] = envelope->kernel)->code);
        else if (envelope && envelope->body_case == WIRE__ENVELOPE__BODY_LAUNCHES)
            fit_launches(envelope->launches, kernels, kernel_count);
        else
            continue;
        event->payload = draft_pack(&envelope->base);
    }
}
