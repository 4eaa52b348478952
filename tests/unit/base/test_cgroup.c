#include "base/cgroup.h"

#include "base/arena.h"
#include "check.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void put(char *path, const char *text) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *stream = fopen(path, "w");
    assert_non_null(stream);
    fputs(text, stream);
    fclose(stream);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

// `files` is a name and its text, in turn.
static double limit_with(const char *membership, const char *const files[]) {
    Arena arena = {0};
    char root[] = "/tmp/lagloop-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    char *own = arena_print(&arena, "%s/own", root);
    put(own, membership);
    for (; *files; files += 2)
        put(arena_print(&arena, "%s/%s", root, files[0]), files[1]);
    double limit = cgroup_memory_limit(own, root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    arena_free(&arena);
    return limit;
}

#define LIMIT(membership, ...) limit_with(membership, (const char *const[]){__VA_ARGS__, NULL})

TEST(a_container_sees_its_group_as_the_root) {
    assert_near(LIMIT("0::/\n", "memory.max", "536870912\n"), 536870912, 0);
    assert_near(LIMIT("5:cpu,cpuacct:/docker/ab\n4:memory:/docker/ab\n0::/\n",
                      "memory/memory.limit_in_bytes", "1048576\n"),
                1048576, 0);
}

TEST(the_least_limit_above_a_task_counts_and_no_neighbours) {
    assert_near(LIMIT("0::/slurm/job_7/task_0\n", "slurm/memory.max", "9000\n",
                      "slurm/job_7/memory.max", "4000\n", "slurm/job_7/task_0/memory.max", "max\n",
                      "slurm/job_8/memory.max", "10\n"),
                4000, 0);
    assert_near(LIMIT("4:memory:/job:7/task\n", "memory/job:7/memory.limit_in_bytes", "4000\n",
                      "memory/job:7/task/memory.limit_in_bytes", "9223372036854771712\n"),
                4000, 0);
}

TEST(there_may_be_no_limit) {
    assert_true(isinf(LIMIT("0::/user\nodd\n", "user/memory.max", "max\n")));
    assert_true(isinf(cgroup_memory_limit("", "")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_sees_its_group_as_the_root),
        cmocka_unit_test(the_least_limit_above_a_task_counts_and_no_neighbours),
        cmocka_unit_test(there_may_be_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
