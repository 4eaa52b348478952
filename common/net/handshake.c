#include "net/handshake.h"

#include "base/text.h"

#include <string.h>

#define REMEDY "check the address, the port and the evaluator's --name"

Lagloop__Hello handshake_make(const Identity *identity, Lagloop__Claim *claim) {
    Lagloop__Hello hello = LAGLOOP__HELLO__INIT;
    hello.version = PROTOCOL_VERSION;
    hello.role = (char *)identity->role;
    hello.encrypted = identity->key != NULL;
    hello.takes_datagrams = true;
    lagloop__claim__init(claim);
    claim->copy = (uint32_t)identity->claim.copy;
    claim->is_firm = identity->claim.kind == CLAIM_FIRM;
    hello.claim = identity->claim.kind == CLAIM_ANY ? NULL : claim;
    hello.wanted = (char **)identity->peer_roles;
    while (hello.wanted[hello.n_wanted])
        hello.n_wanted++;
    // The list only improves the other side's message, since this side judges its role anyway.
    if (lagloop__message__get_packed_size(MESSAGE(HELLO, hello, &hello)) > LARGEST_HELLO)
        hello.n_wanted = 0;
    return hello;
}

Claim handshake_claim(const Lagloop__Hello *hello) {
    const Lagloop__Claim *claim = hello->claim;
    return claim ? (Claim){claim->is_firm ? CLAIM_FIRM : CLAIM_WISHED, claim->copy} : (Claim){0};
}

static bool wants(const Lagloop__Hello *hello, const char *role) {
    bool found = hello->n_wanted == 0;
    for (size_t i = 0; i < hello->n_wanted; i++)
        found |= strcmp(hello->wanted[i], role) == 0;
    return found;
}

static bool fits(const Identity *identity, const Message *message, Failure *failure) {
    if (!message || message->kind_case != LAGLOOP__MESSAGE__KIND_HELLO || !message->hello)
        return refuse(failure, "does not speak lagloop's protocol: check the address and the port");
    const Lagloop__Hello *hello = message->hello;
    if (hello->version != PROTOCOL_VERSION)
        return refuse(failure,
                      "speaks protocol version %u, and this side version %d: install the same "
                      "lagloop on both machines",
                      hello->version, PROTOCOL_VERSION);
    if (text_find(hello->role, identity->peer_roles) < 0)
        return refuse(failure, "has the role \"%.32s\", not \"%s\"%s: " REMEDY, hello->role,
                      identity->peer_roles[0],
                      identity->peer_roles[1] ? " or another that is awaited" : "");
    if (!wants(hello, identity->role))
        return refuse(failure, "wants the role \"%.32s\"%s, not \"%s\": " REMEDY, hello->wanted[0],
                      hello->n_wanted > 1 ? " or another" : "", identity->role);
    if (!hello->encrypted != !identity->key)
        return refuse(failure, "has %s: give both the same --key",
                      identity->key ? "no key, and this side has one"
                                    : "a key, and this side has none");
    return true;
}

const char *handshake_check(const Identity *identity, const Message *message, Failure *failure) {
    if (!fits(identity, message, failure))
        return NULL;
    for (const char *const *role = identity->peer_roles; *role; role++)
        if (strcmp(*role, message->hello->role) == 0)
            return *role;
    return identity->peer_roles[text_find(message->hello->role, identity->peer_roles)];
}
