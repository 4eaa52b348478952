// What a run tells its telemetry and its user as it goes.
#pragma once

#include "coordinator/run.h"

// Begins to score theta, on the test set and with --evaluate.
void run_log_open_scores(Run *run);

// Offers it the present theta.
void run_log_scores(Run *run);

// Waits for the last theta's figures.
HeldOut run_log_last_scores(Run *run);

// Logs theta[n]. `picks` made it, and is NULL for n = 0.
void run_log_step(Run *run, const Pick *picks);

// `peer` may be NULL. `details`, an object or NULL, is taken over. Before step 0 this does nothing.
void run_log_event(Run *run, const char *event, const Peer *peer, json_t *details);

// The requests from `from` up to `to` had no reply. A replay must know, if the evaluator has state
// or is a program.
void run_log_gap(const Peer *peer, int64_t from, int64_t to);

void run_log_plan_first_checkpoint(Run *run);
void run_log_checkpoint(Run *run);
void run_log_checkpoint_if_due(Run *run);

PRINTF_LIKE(2) void run_log_notice(Run *run, const char *format, ...);
