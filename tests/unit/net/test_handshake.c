#include "net/handshake.h"

#include "base/text.h"
#include "check.h"

TEST(a_coordinator_may_await_any_number_of_roles) {
    enum { MOST = 100 };
    Arena arena = {0};
    const char *roles[MOST + 1] = {0};
    const Identity coordinator = {.role = COORDINATOR_ROLE, .peer_roles = roles};
    Failure failure;
    for (size_t count = 0; count < MOST; count++) {
        const char *role = arena_print(&arena, "phone%zu", count);
        const Identity device = {role, NAMES(COORDINATOR_ROLE), NULL, {CLAIM_FIRM, count}};
        Lagloop__Claim claim, none;
        Lagloop__Hello call = handshake_make(&device, &claim);
        assert_int_equal(handshake_claim(&call).copy, count);
        assert_true(!count ||
                    !handshake_check(&coordinator, MESSAGE(HELLO, hello, &call), &failure));
        roles[count] = role;
        assert_ptr_equal(handshake_check(&coordinator, MESSAGE(HELLO, hello, &call), &failure),
                         role);
        Lagloop__Hello answer = handshake_make(&coordinator, &none);
        const Message *message = MESSAGE(HELLO, hello, &answer);
        assert_true(lagloop__message__get_packed_size(message) <= LARGEST_HELLO);
        assert_non_null(handshake_check(&device, message, &failure));
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_coordinator_may_await_any_number_of_roles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
