// The update over several lanes.
#include "loop/iterate.h"
#include "networks.h"

#include "check.h"

enum { LANES = 8, FROM = 5, TO = 2, COPIED_AT = 30, STEPS = 60 };

TEST(a_copied_lane_follows_its_source_and_no_other_lane_changes) {
    Arena arena = {0};
    const Scenario *scenario =
        network_read(&arena, "'mobile': {'delay': 2}, 'cloud': {'delay': 7}");
    const Pick picks[] = {pick_one(2), pick_one(7)};
    Iterate loops[2];
    for (size_t copies = 0; copies < 2; copies++) {
        Iterate *loop = &loops[copies];
        *loop = iterate_open(&arena, scenario, 1, LANES, 0);
        for (size_t lane = 0; lane < LANES; lane++)
            iterate_theta(loop)[lane] = (double)lane + 1;
        for (int64_t n = 0; n < STEPS; n++) {
            for (size_t i = 0; i < COUNT_OF(picks); i++)
                for (size_t lane = 0; lane < LANES; lane++)
                    iterate_reply(loop, i, n)[lane] = -iterate_theta(loop)[lane];
            if (copies && n == COPIED_AT)
                iterate_copy_lane(loop, FROM, TO);
            iterate_step(loop, picks);
        }
    }
    for (size_t lane = 0; lane < LANES; lane++)
        assert_near(iterate_theta(&loops[1])[lane],
                    iterate_theta(&loops[0])[lane == TO ? FROM : lane], 0);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copied_lane_follows_its_source_and_no_other_lane_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
