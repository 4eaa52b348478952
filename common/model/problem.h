// A problem is the f whose root is sought. A type of problem is one ProblemType, listed in
// scenario/problem_types.c. Its own struct starts with a Problem.
#pragma once

#include "model/matrix.h"
#include "model/reply_noise.h"

enum { MAX_DIMENSIONS = 10000000 };

typedef struct Evaluator Evaluator;
typedef struct EvaluatorModel EvaluatorModel;
typedef struct MeanField MeanField;
typedef struct Problem Problem;
typedef struct ProblemType ProblemType;

typedef enum {
    ROOTS_LISTED, // those in Problem.roots, which may be none
    ROOTS_AFFINE, // one linear solve gives the root
    ROOTS_CONVEX, // f is minus the gradient of a convex loss
    ROOTS_MANY,   // any number, to be searched for
    ROOTS_ALIKE,  // too many equivalent ones to list: only the one that the start leads to
} RootKind;

struct Problem {
    const ProblemType *type;
    size_t dimension;
    size_t state_size;   // doubles a lane that an evaluator carries from one request to the next
    size_t noise_inputs; // if not 0, f takes this many noise components, and none is added
    double start_spread; // if not 0, the default start is uniform within this, since 0 is a saddle
    double least_curvature; // of the loss in any direction, if that is known to be above 0
    bool has_accuracy;
    bool has_test; // rows that no evaluator sees
    RootKind root_kind;
    const double *roots; // [root_count][dimension]
    size_t root_count;

    // Evaluators may have problems of their own, of the same type and dimension.
    bool lacks_f; // each has one, and `error` is measured from the equilibrium
    const Problem *const *owns;
    size_t own_count;
    size_t own_number; // of such a problem, from 1; otherwise 0
};

// Where a problem is being read.
typedef struct {
    json_t *files;    // the coordinator's record of the files read; NULL in an evaluator's process
    const char *data; // an evaluator's --data, or NULL

    size_t own_dimension; // what evaluators' own keys imply, or 0 if they have none

    struct DataSource *source;      // or NULL
    const json_t *worked_out;       // formulas whose values are known, or NULL
    const struct Scenario *earlier; // a reading whose traces may be shared, or NULL

    // The document's defaults were filled in before, as in a stored run or an assignment. So a key
    // that it lacks is newer than it is, and takes the value that keeps the old meaning.
    bool is_filled;
} Site;

// NaN where the problem has none.
typedef struct {
    double loss, accuracy;
} Score;

// `read` and `evaluate` are required, and so is `mean` unless the mean field has a reason.
struct ProblemType {
    const char *name;
    bool runs_program;     // it needs --program, and its evaluators report the loss
    bool settles_off_root; // the mean reply has a root of its own, near the one `error` is from

    // For ROOTS_CONVEX: what to tell a user whose loss has no single minimiser.
    const char *no_single_root;

    // Reads the scenario's `problem` object, or in an evaluator's process what `assign` made.
    Problem *(*read)(Field problem, const Site *site);

    // The problem's keys that an evaluator may have in their place, and the reader of the problem
    // that it then has. The first key is the one that f needs. `whole` was read from `problem`.
    const char *const *own_keys;
    Problem *(*read_own)(Field evaluator, Field problem, const Site *site, const Problem *whole);

    // The keys that the type adds to an evaluator, and their reader.
    const char *const *share_keys;
    void (*read_share)(Field evaluator, const Site *site, EvaluatorModel *model);

    // Edits a copy of the problem's and of the share's keys into what an evaluator is sent.
    void (*assign)(const EvaluatorModel *model, json_t *problem, json_t *share);

    // Sets evaluator->workspace, if the type needs one.
    bool (*open)(Evaluator *evaluator, Arena *arena, Failure *failure);

    // y = f(theta) for request k, both [dimension][lanes], before the evaluator's noise is added.
    bool (*evaluate)(Evaluator *evaluator, int64_t k, const double *theta, double *y,
                     Failure *failure);

    // Sets the mean field's workspace and cost, or its reason.
    void (*open_mean_field)(MeanField *mean_field, Arena *arena);

    // The mean of what `evaluate` gives for this evaluator at one point. With no evaluator, the
    // field whose roots `error` is measured from.
    void (*mean)(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                 double *f);

    // The Jacobian of `mean`. Without this, differences stand in.
    Matrix (*jacobian)(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                       Arena *arena);

    // The randomness of what `evaluate` gives this evaluator near theta. Without this, it has none.
    ReplyNoise (*noise)(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                        Arena *arena);

    Score (*score)(MeanField *mean_field, const double *theta);

    // The same on the test set, with no penalty, for a problem that has one.
    Score (*test)(MeanField *mean_field, const double *theta);

    // What was read from the problem's data file, or from this evaluator's, as a new object.
    json_t *(*describe)(const Problem *problem, const EvaluatorModel *model);

    // theta in the user's own terms, as a table. Row 0 is the header, and the rest are a name and
    // numbers. Each is a new list; NULL comes after the last.
    json_t *(*weights)(const Problem *problem, const double *theta, size_t row);
};

// Reads the optional key `roots` into the problem, and returns whether it was there.
bool problem_read_roots(Field field, Problem *problem);
