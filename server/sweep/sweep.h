// One command over a grid of scenarios, into a folder where it can be continued.
#pragma once

#include "coordinator/coordinator.h"
#include "ensemble/simulate.h"
#include "predict/predict.h"
#include "results/sweep_folder.h"
#include "scenarios/source.h"
#include "sweep/survey.h"

typedef enum { WITH_PREDICT, WITH_SIMULATE, WITH_RUN } SweepMethod;
#define SWEEP_METHODS NAMES("predict", "simulate", "run")

typedef struct {
    ScenarioSource source;
    Grid grid;
    Shard shard;
    const char *folder;
    size_t threads;

    SweepMethod method;
    int64_t up_to;      // for predict_loop
    const char *varied; // whose delay that searches, or NULL
    SimulateOptions simulate;
    bool keeps_series; // each simulated cell writes its own folder, as each run does
    RunOptions run;
    size_t repeats;      // seeds for each cell, if above 1
    const char *best_by; // or NULL

    json_t *settings;    // the method's options that rows depend on, by name
    const char *command; // that repeats the sweep

    void (*progress)(void *context, size_t done, size_t all); // of the cells that have to be done
    void (*notice)(void *context, const char *text);
    void *context;
} SweepOptions;

// A bad cell is a row with `failure`, and is tried again when the sweep is continued. The process
// may be ended at any moment: finished rows are in the folder.
bool sweep_run(Arena *arena, const SweepOptions *options, Survey *survey, Failure *failure);
