/* Copies a CFG into a Code message. */
#include "injector/catalogue/wire_code.h"

#include <errno.h>

/* Mnemonics are in static storage, so their addresses tell them apart. At worst, a name is listed twice. */
static uint32_t opcode_index(Wire__Code *message, const char *mnemonic)
{
    size_t index = 0;
    while (index < message->n_opcode_names && message->opcode_names[index] != mnemonic)
        index++;
    if (index == message->n_opcode_names)
        message->opcode_names[message->n_opcode_names++] = (char *)mnemonic;
    return index;
}

static void copy_blocks(struct wire_code *code, const struct cfg *cfg)
{
    uint32_t *successor_pc = code->successor_pcs;
    for (const struct cfg_block *block = cfg->blocks; block < cfg->blocks + cfg->block_count; block++) {
        Wire__BasicBlock *wire = &code->blocks[code->message.n_blocks];
        wire__basic_block__init(wire);
        wire->pc = block->first * SASS_WORD_BYTES;
        wire->length = block->length;
        wire->loop_depth = block->loop_depth;
        wire->n_successor_pcs = block->successor_count;
        wire->successor_pcs = successor_pc;
        for (uint32_t i = 0; i < block->successor_count; i++)
            *successor_pc++ = cfg->blocks[block->successors[i]].first * SASS_WORD_BYTES;
        code->message.blocks[code->message.n_blocks++] = wire;
    }
}

int wire_code_build(struct wire_code *code, const struct cfg *cfg, const struct counting_block *blocks,
                    uint32_t block_count)
{
    Wire__Code *message = &code->message;
    wire__code__init(message);
    message->instruction_bytes = SASS_WORD_BYTES;
    message->opcode_names = calloc(cfg->instruction_count + 1, sizeof *message->opcode_names);
    message->opcodes = calloc(cfg->instruction_count + 1, sizeof *message->opcodes);
    message->blocks = calloc(cfg->block_count + 1, sizeof *message->blocks);
    message->counting_block_lengths = calloc(block_count + 1, sizeof *message->counting_block_lengths);
    code->blocks = calloc(cfg->block_count + 1, sizeof *code->blocks);
    code->successor_pcs = calloc(cfg->edge_count + 1, sizeof *code->successor_pcs);
    if (!message->opcode_names || !message->opcodes || !message->blocks || !message->counting_block_lengths ||
        !code->blocks || !code->successor_pcs)
        return -ENOMEM;

    for (uint32_t i = 0; i < cfg->instruction_count; i++)
        message->opcodes[message->n_opcodes++] = opcode_index(message, cfg->instructions[i].mnemonic);
    for (uint32_t i = 0; i < block_count; i++)
        message->counting_block_lengths[message->n_counting_block_lengths++] = blocks[i].length;
    copy_blocks(code, cfg);
    return 0;
}

void wire_code_release(struct wire_code *code)
{
    free(code->message.opcode_names);
    free(code->message.opcodes);
    free(code->message.blocks);
    free(code->message.counting_block_lengths);
    free(code->blocks);
    free(code->successor_pcs);
}
