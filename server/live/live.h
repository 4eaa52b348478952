// The live page, which shows runs of one scenario as they go, and steers them.
#pragma once

#include "coordinator/coordinator.h"

typedef struct Live Live;

// Starts the page's server, and gives its address to the watcher as a notice. Freeing the arena
// tells the page that there are no more runs, and stops the server.
Live *live_open(Arena *arena, const Scenario *scenario, const RunOptions *options,
                Failure *failure);

// report_run, on the page.
bool live_run(Live *live, Arena *arena, const Scenario *scenario, const RunOptions *options,
              RunResult *result, Failure *failure);

// The scenario again, with the latencies that the sliders now show.
bool live_restate(const Live *live, Arena *arena, Scenario *scenario, Failure *failure);

// One run, with a page that lasts as long as it does.
bool live_run_once(Arena *arena, const Scenario *scenario, const RunOptions *options,
                   RunResult *result, Failure *failure);
