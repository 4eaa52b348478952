#include "fuzz.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = P_tmpdir "/lagloop-fuzz-XXXXXX";

static void remove_folder(void) {
    char pattern[sizeof folder + 2];
    glob_t files;
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    if (glob(pattern, 0, NULL, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc; i++)
            unlink(files.gl_pathv[i]);
    globfree(&files);
    rmdir(folder);
}

void fuzz_write(const char *name, const void *bytes, size_t size) {
    static bool has_folder;
    if (!has_folder && (!mkdtemp(folder) || chdir(folder) != 0 || atexit(remove_folder) != 0))
        abort();
    has_folder = true;
    unlink(name); // cutting a file short can wait for the disk
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
}

char *fuzz_text(Arena *arena, const uint8_t *bytes, size_t size) {
    return memcpy(arena_new(arena, char, size + 1), bytes, size);
}

bool fuzz_check(bool ok, const Failure *failure) {
    if (!ok && (failure->status == STATUS_DONE || !failure->message[0]))
        abort();
    return ok;
}

bool fuzz_is_modest(const char *json, double largest) {
    if (strpbrk(json, "/\\"))
        return false;
    for (char *end; *json; json = end > json ? end : json + 1) {
        double number = isdigit((unsigned char)*json) ? strtod(json, &end) : (end = NULL, 0);
        if (number > largest && number < 1e12) // larger counts are refused at once
            return false;
    }
    return true;
}
