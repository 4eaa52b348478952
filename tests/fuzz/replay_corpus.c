// Feeds each file of a folder to a fuzz target.
#include "fuzz.h"

#include "scenario/file.h"

#include <glob.h>
#include <stdio.h>

int main(int argc, char **argv) {
    Arena arena = {0};
    glob_t paths;
    if (argc != 2 || glob(arena_print(&arena, "%s/*", argv[1]), 0, NULL, &paths) != 0)
        return 2;
    File file;
    Failure failure;
    size_t done = 0;
    for (;
         done < paths.gl_pathc && file_read(&arena, paths.gl_pathv[done], 1 << 20, &file, &failure);
         done++) {
        fprintf(stderr, "%s\n", paths.gl_pathv[done]);
        LLVMFuzzerTestOneInput((const uint8_t *)file.bytes, file.size);
    }
    int status = done != paths.gl_pathc;
    globfree(&paths);
    arena_free(&arena);
    return status;
}
