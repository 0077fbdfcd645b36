/* Looks for NVRTC from the most specific place to the least, and takes an older version only if there is no newer. */
#include "client/probe/nvrtc_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>

#include "client/cli.h"
#include "client/recording/program.h"
#include "common/macros.h"

#define NVRTC_VARIABLE "GPUTRACE_NVRTC"

/* Where a toolkit, conda and NVIDIA's wheels put it, below their prefix. */
#define FOLDERS "{.,lib64,lib,targets/*/lib,lib/python3*/*-packages/nvidia/*/lib}"
#define USUAL_PREFIXES "{/usr/local/cuda,/usr/local/cuda-*,/opt/cuda,/usr/local,~/.local}"

static const char *const NAMES[] = { "libnvrtc.so.13", "libnvrtc.so.12" };

static void *open_matching(const char *prefix_pattern, const char *name)
{
    AUTO(free) char *pattern = cli_format("%s/" FOLDERS "/%s", prefix_pattern, name);
    glob_t found = { 0 };
    glob(pattern, GLOB_BRACE | GLOB_TILDE, NULL, &found);
    void *library = NULL;
    for (size_t i = 0; i < found.gl_pathc && !library; i++)
        library = dlopen(found.gl_pathv[i], RTLD_NOW);
    globfree(&found);
    return library;
}

static void *open_below(const char *prefix, const char *name)
{
    if (!prefix || !*prefix)
        return NULL;
    AUTO(free) char *pattern = cli_allocated(calloc(2 * strlen(prefix) + 1, 1));
    for (char *end = pattern; *prefix; *end++ = *prefix++) {
        if (strchr("\\*?[]{},~", *prefix))
            *end++ = '\\';
    }
    return open_matching(pattern, name);
}

/* Links are not followed: a virtual environment's python is a link that leads out of it. */
static void *open_beside(const char *program, const char *name)
{
    AUTO(free) char *path = program_find(program);
    char *folder = path ? dirname(path) : NULL;
    const char *slash = folder ? strrchr(folder, '/') : NULL;
    return folder && !strcmp(slash ? slash + 1 : folder, "bin") ? open_below(dirname(folder), name) : NULL;
}

static void *search(const char *program, const char *name)
{
    return open_below(getenv("CUDA_HOME"), name)
               ?: open_below(getenv("CUDA_PATH"), name)
               ?: open_beside(program, name)
               ?: open_below(getenv("VIRTUAL_ENV"), name)
               ?: open_below(getenv("CONDA_PREFIX"), name)
               ?: dlopen(name, RTLD_NOW)
               ?: open_beside("python3", name)
               ?: open_matching(USUAL_PREFIXES, name);
}

static int open_library(const char *program, void **library, struct failure *why)
{
    const char *chosen = getenv(NVRTC_VARIABLE) ?: "";
    *library = NULL;
    for (size_t i = 0; i < LENGTH_OF(NAMES) && !*library; i++)
        *library = *chosen ? open_below(chosen, NAMES[i]) : search(program, NAMES[i]);
    if (*library)
        return 0;
    if (!*chosen)
        return FAIL(why, -ENOENT,
                    "--probe needs NVRTC, and %s was not found; run `pip install nvidia-cuda-nvrtc` in the program's "
                    "Python environment, or set CUDA_HOME to a toolkit or " NVRTC_VARIABLE " to the library",
                    NAMES[0]);
    AUTO(free) char *path = cli_format("%s%s", strchr(chosen, '/') ? "" : "./", chosen);
    *library = dlopen(path, RTLD_NOW);
    return *library ? 0
                    : FAIL(why, -ENOENT, NVRTC_VARIABLE ": %s; set it to %s or its folder, or unset it", dlerror(),
                           NAMES[0]);
}

/* NVRTC asks the loader for this by its bare name, which is found outside the loader's path only if already loaded. */
static void load_builtins(const struct nvrtc *nvrtc, const char *library_path)
{
    int major = 0, minor = 0;
    nvrtc->nvrtcVersion(&major, &minor);
    AUTO(free) char *copy = cli_format("%s", library_path);
    AUTO(free) char *path = cli_format("%s/libnvrtc-builtins.so.%d.%d", dirname(copy), major, minor);
    if (dlopen(path, RTLD_NOW))
        return;
    AUTO(free) char *real_path = realpath(library_path, NULL);
    if (real_path && strcmp(real_path, library_path) != 0)
        load_builtins(nvrtc, real_path);
}

int nvrtc_load(struct nvrtc *nvrtc, const char *program, struct failure *why)
{
    void *library;
    int err = open_library(program, &library, why);
    if (err)
        return err;
    bool is_whole = true;
#define RESOLVE(name) is_whole = is_whole && (nvrtc->name = dlsym(library, #name));
    NVRTC_FUNCTIONS(RESOLVE)
#undef RESOLVE
    if (!is_whole)
        return FAIL(why, -ENOENT, "%s; set " NVRTC_VARIABLE " to a real %s", dlerror(), NAMES[0]);
    Dl_info place;
    if (!dladdr(nvrtc->nvrtcVersion, &place))
        return FAIL(why, -ENOENT, "cannot tell where NVRTC lies; set " NVRTC_VARIABLE " to a real %s", NAMES[0]);
    load_builtins(nvrtc, place.dli_fname);
    AUTO(free) char *path = cli_format("%s", place.dli_fname);
    snprintf(nvrtc->headers, sizeof nvrtc->headers, "%s/../include", dirname(path));
    return 0;
}
