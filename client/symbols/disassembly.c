/* Runs an nvdisasm for each kernel, several at a time, and cuts what they print into instructions. */
#include "client/symbols/disassembly.h"

#include <errno.h>
#include <string.h>

#include "client/cli.h"
#include "client/symbols/nvdisasm.h"
#include "common/macros.h"

enum {
    MOST_AT_ONCE = 8
};

/* Returns the text that follows a comment with this pc, or NULL. */
static char *instruction_in(char *line, size_t pc)
{
    line += strspn(line, " \t");
    if (strncmp(line, "/*", 2) != 0)
        return NULL;
    char *end;
    if (strtoull(line + 2, &end, 16) != pc || strncmp(end, "*/", 2) != 0)
        return NULL;
    return end + 2 + strspn(end + 2, " \t");
}

static struct sass_line line_parse(const char *text)
{
    const char *opcode = *text == '@' ? text + strcspn(text, " ") : text;
    opcode += strspn(opcode, " ");
    size_t length = strcspn(opcode, " ;");
    return (struct sass_line){ text, opcode + length, cli_allocated(strndup(opcode, length)) };
}

static int collect(struct nvdisasm_run *run, const struct disassembly_request *request, struct failure *why)
{
    struct disassembly *result = request->result;
    result->storage = nvdisasm_finish(run, why);
    if (!result->storage)
        return -EIO;
    size_t expected = request->code.size / DISASSEMBLY_INSTRUCTION_BYTES;
    result->lines = cli_allocated(calloc(expected + 1, sizeof *result->lines));
    for (char *rest = result->storage, *line; result->count < expected && (line = strsep(&rest, "\n"));) {
        const char *text = instruction_in(line, result->count * DISASSEMBLY_INSTRUCTION_BYTES);
        if (text)
            result->lines[result->count++] = line_parse(text);
    }
    if (result->count < expected)
        return FAIL(why, -EIO, "%s listed %zu of a kernel's %zu instructions; set NVDISASM to NVIDIA's nvdisasm",
                    run->path, result->count, expected);
    return 0;
}

static int make_batch(const char *path, const struct disassembly_request *requests, size_t count, struct failure *why)
{
    struct nvdisasm_run runs[MOST_AT_ONCE];
    size_t started = 0;
    int err = 0;
    while (started < count && !(err = nvdisasm_start(&runs[started], path, requests[started].code, why)))
        started++;
    for (size_t i = 0; i < started; i++) {
        int result = collect(&runs[i], &requests[i], err ? NULL : why);
        err = err ?: result;
    }
    return err;
}

int disassembly_make_all(const struct disassembly_request *requests, size_t count, struct failure *why)
{
    if (!count)
        return 0;
    AUTO(free) char *path = nvdisasm_find(why);
    int err = path ? 0 : -ENOENT;
    for (size_t done = 0; !err && done < count; done += MOST_AT_ONCE)
        err = make_batch(path, requests + done, MIN(count - done, MOST_AT_ONCE), why);
    return err;
}

void disassembly_release(struct disassembly *disassembly)
{
    for (size_t i = 0; i < disassembly->count; i++)
        free(disassembly->lines[i].opcode);
    free(disassembly->lines);
    free(disassembly->storage);
    *disassembly = (struct disassembly){ 0 };
}
