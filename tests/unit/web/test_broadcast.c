#include "check.h"

#include "web/broadcast.h"

static void send_numbers(Broadcast *broadcast, int from, int to) {
    for (int number = from; number <= to; number++) {
        json_t *message = json_integer(number);
        broadcast_send(broadcast, message);
        json_decref(message);
    }
}

TEST(a_reader_that_stops_holds_nothing_up_and_then_skips_whole_messages) {
    Arena arena = {0};
    Broadcast *broadcast = broadcast_open(&arena, 2);
    Listening *slow = broadcast_join(broadcast);
    char text[100] = "";
    size_t size = 0;
    send_numbers(broadcast, 1, 2);
    while (size < 6) // into the first message
        size += broadcast_read(slow, text + size, 3);
    send_numbers(broadcast, 3, 100000);
    broadcast_end(broadcast);
    for (size_t more = 1; more; size += more)
        more = broadcast_read(slow, text + size, 3);
    assert_string_equal(text, ":\n\ndata: 1\n\ndata: 99999\n\ndata: 100000\n\n");
    broadcast_leave(slow);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reader_that_stops_holds_nothing_up_and_then_skips_whole_messages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
