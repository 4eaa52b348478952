// report.html: of a run as it ends, and of results that are on the disk.
#pragma once

#include "coordinator/coordinator.h"

// coordinator_run and coordinator_resume, with a report of any run that began, however it ended.
bool report_run(Arena *arena, const Scenario *scenario, const RunOptions *options,
                RunResult *result, Failure *failure);
bool report_resume(Arena *arena, const RunOptions *options, RunResult *result, Failure *failure);

typedef struct {
    const char *const *folders; // each holds results, or folders that do
    size_t count;
    const char *const *names; // for each folder's results; or NULL for the folders' own names
    const char *title;        // or NULL
    const char *into;         // the folder for the page
    bool is_thorough;         // theory may take seconds
} ReportOptions;

// Whether the folder itself holds results. Only then can a page there be made again.
bool report_has_results(const char *folder);

// The folder's own page, as a command writes it on ending.
bool report_folder(Arena *arena, const char *folder, Failure *failure);

// {report: its path, results: [{kind, folder, missing: a sweep's cells}]}, which the arena owns.
json_t *report_write(Arena *arena, const ReportOptions *options, Failure *failure);
