/* Runs tests/fixtures/receiver.py, which stands in for Pyroscope on loopback. */
#pragma once

#include "tests/support/process.h"
#include "tests/support/replay.h"

struct receiver {
    struct child *child;
    int port;
    const char *url; /* with http:// */
};

/* `options` are the script's. It also clears what the environment says of proxies and Pyroscope. */
struct receiver receiver_start(const char *options);
/* Waits for the profile with this number, from 1, and returns its line. None may be invalid. */
const char *receiver_await(const struct receiver *receiver, int number);
/* Pushes the whole of a replay as --push does, with intervals of 15 s. Returns whether it worked.
 */
bool receiver_push_replay(const struct receiver *receiver, struct replay *replay);
