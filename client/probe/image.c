/* Refuses a bad probe before anything is written, and keeps a good one in a folder that only this user can read. */
#include "client/probe/image.h"

#include <errno.h>
#include <string.h>

#include "client/cli.h"
#include "client/probe/compiler.h"
#include "common/selection.h"
#include "sass/user/tool.h"

static int check(const char *source_path, struct bytes cubin, struct failure *why)
{
    AUTO(user_tool_free) struct user_tool *tool = NULL;
    struct failure reason;
    int err = user_tool_open(cubin, &tool, &reason);
    return err ? FAIL(why, err, "%s: %s", source_path, reason.message) : 0;
}

/* Its path is absolute, because the program may change its folder. */
static int make_folder(struct probe_image *image, struct failure *why)
{
    const char *parent = getenv("TMPDIR") ?: "";
    if (*parent != '/' || access(parent, W_OK) != 0)
        parent = P_tmpdir;
    AUTO(free) char *folder = cli_format("%s/gputrace-XXXXXX", parent);
    if (!mkdtemp(folder))
        return FAIL(why, -EIO, "cannot keep the compiled probe in %s: %s; set TMPDIR to another folder", parent,
                    strerror(errno));
    image->folder = TAKE(folder);
    return 0;
}

static int save(struct probe_image *image, struct bytes cubin, struct failure *why)
{
    image->path = cli_format("%s/probe.cubin", image->folder);
    FILE *file = fopen(image->path, "we");
    size_t written = file ? fwrite(cubin.data, 1, cubin.size, file) : 0;
    if (!file || fclose(file) != 0 || written != cubin.size)
        return FAIL(why, -EIO, "cannot write %s: %s; set TMPDIR to another folder", image->path, strerror(errno));
    return setenv(PROBE_IMAGE_VARIABLE, image->path, 1) ? FAIL(why, -ENOMEM, "out of memory") : 0;
}

int probe_image_make(struct probe_image *image, const char *source_path, const char *program, struct failure *why)
{
    AUTO(buffer_release) struct buffer cubin = { 0 };
    return compiler_compile(source_path, program, &cubin, why)
               ?: check(source_path, buffer_bytes(&cubin), why)
               ?: make_folder(image, why)
               ?: save(image, buffer_bytes(&cubin), why);
}

void probe_image_release(struct probe_image *image)
{
    if (image->path)
        unlink(image->path);
    if (image->folder)
        rmdir(image->folder);
    free(TAKE(image->path));
    free(TAKE(image->folder));
}
