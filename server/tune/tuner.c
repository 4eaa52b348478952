#include "tune/tuner.h"

#include "tune/parallel.h"

#include <string.h>

enum { GLANCES = 8, FINALISTS = 2, THOROUGH_PATHS = 4 }; // the last is a multiple of the search's
enum { REFINING_TRIALS = 14 };                           // for each key
enum { REFINING_PATHS = 8 };                             // times the search's
static const double REFINING_EDGE = 0.03;
static const double SAME_MERIT = 1e-3; // a case that is worse by less than this share adds nothing

static const Setting NOTHING = {.trial = {STANDING_REFUSED, VERDICT_NONE, NAN, .merit = INFINITY}};

static size_t robust_count(const Tuner *tuner) {
    return tuner->variants->key_count - tuner->free_count;
}

static Setting try_setting(Tuner *tuner, const double *free, const double *robust, Care care,
                           double bar) {
    Setting setting = {0};
    memcpy(setting.values, free, tuner->free_count * sizeof *free);
    memcpy(setting.values + tuner->free_count, robust, robust_count(tuner) * sizeof *robust);
    TrialOptions options = tuner->trial;
    options.care = care;
    options.bar = bar < trial_merit_limit(STANDING_STABLE) ? bar : 0;
    options.paths *= care == CARE_THOROUGH ? THOROUGH_PATHS : 1;
    setting.trial = trial_make(tuner->variants, setting.values, &options);
    pthread_mutex_lock(&tuner->lock);
    tuner->trials++;
    tuner->refused +=
        setting.trial.standing == STANDING_REFUSED && !cancel_is_asked(tuner->trial.cancel);
    if (tuner->progress)
        tuner->progress(tuner->context, tuner->trials,
                        max_size(tuner->planned, tuner->trials + tuner->trials / 20));
    pthread_mutex_unlock(&tuner->lock);
    return setting;
}

// Work is counted and never timed, so this is the same on every machine.
static bool trials_are_cheap(Tuner *tuner) {
    const Key *keys = tuner->variants->keys;
    for (size_t i = 0; i < GLANCES; i++) {
        Candidate free = optimise_sample_point(keys, tuner->free_count, i + 1);
        Setting setting = try_setting(
            tuner, free.values, tuner->cases[i % tuner->case_count].values, CARE_GLANCE, INFINITY);
        if (setting.trial.standing == STANDING_NO_VERDICT ||
            setting.trial.standing == STANDING_NO_VALUE)
            return false;
    }
    return true;
}

void tuner_open(Tuner *tuner) {
    const Key *robust = tuner->variants->keys + tuner->free_count;
    tuner->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    tuner->so_far = NOTHING;
    tuner->case_count = robust_count(tuner) ? 2 : 1;
    for (size_t i = 0; i < robust_count(tuner); i++) {
        tuner->cases[0].values[i] = robust[i].least;
        tuner->cases[1].values[i] = robust[i].most;
    }
    tuner->is_cheap = trials_are_cheap(tuner);
    tuner->care = tuner->is_cheap ? CARE_CLOSE : CARE_ROUGH;
}

static Setting measure(Tuner *tuner, const double *values, double bar) {
    Setting worst = try_setting(tuner, values, tuner->cases->values, tuner->care, bar);
    for (size_t i = 1; i < tuner->case_count; i++) {
        Setting setting = try_setting(tuner, values, tuner->cases[i].values, tuner->care, bar);
        worst = setting.trial.merit > worst.trial.merit ? setting : worst;
    }
    return worst;
}

Setting tuner_measure(Tuner *tuner, const double *values) {
    return measure(tuner, values, INFINITY);
}

// Only a setting that passed its bar is sure to have had its verdict.
static double merit_of_free(void *context, const double *values, double bar) {
    Tuner *tuner = context;
    Setting setting = measure(tuner, values, bar);
    pthread_mutex_lock(&tuner->lock);
    if (setting.trial.merit < fmin(bar, tuner->so_far.trial.merit))
        tuner->so_far = setting;
    pthread_mutex_unlock(&tuner->lock);
    return setting.trial.merit;
}

typedef struct {
    Tuner *tuner;
    const double *free;
} Adversary;

static double merit_of_case(void *context, const double *values, double bar) {
    (void)bar;
    const Adversary *adversary = context;
    return -try_setting(adversary->tuner, adversary->free, values, adversary->tuner->care, INFINITY)
                .trial.merit;
}

// `known` is the worst of the cases. The result has the merit of the setting.
static Candidate find_worst_case(Tuner *tuner, const Setting *known) {
    Candidate worst = {.merit = known->trial.merit};
    memcpy(worst.values, known->values + tuner->free_count, robust_count(tuner) * sizeof(double));
    if (!robust_count(tuner) || known->trial.standing >= STANDING_UNSTABLE)
        return worst;
    Arena arena = {0};
    Optimisation against = {{tuner->variants->keys + tuner->free_count, robust_count(tuner),
                             merit_of_case, &(Adversary){tuner, known->values},
                             tuner->trial.cancel},
                            INFINITY,
                            worst.values,
                            tuner->is_cheap,
                            tuner->threads};
    tuner->planned = tuner->trials + optimise_trials(&against);
    Candidates found = optimise(&arena, &against);
    if (found.count && -found.items->merit > worst.merit && !cancel_is_asked(tuner->trial.cancel)) {
        worst = *found.items;
        worst.merit = -worst.merit;
    }
    arena_free(&arena);
    return worst;
}

Setting tuner_worst(Tuner *tuner, const double *values) {
    if (!robust_count(tuner))
        return try_setting(tuner, values, tuner->cases->values, CARE_THOROUGH, INFINITY);
    Setting known = tuner_measure(tuner, values);
    return try_setting(tuner, values, find_worst_case(tuner, &known).values, CARE_THOROUGH,
                       INFINITY);
}

// Whether the ranges of --robust hold a worse case for this setting, which is then added.
static bool add_case(Tuner *tuner, const Candidate *best) {
    if (!robust_count(tuner) || tuner->case_count == MAX_CASES ||
        cancel_is_asked(tuner->trial.cancel))
        return false;
    Setting known = tuner_measure(tuner, best->values);
    Candidate worst = find_worst_case(tuner, &known);
    if (worst.merit <= known.trial.merit + SAME_MERIT)
        return false;
    tuner->cases[tuner->case_count++] = worst;
    if (!cancel_is_asked(tuner->trial.cancel))
        tuner->so_far = NOTHING;
    return true;
}

// A few paths place the best only roughly, so exact theory or more paths take the last steps.
static void refine(Tuner *tuner, const Landscape *landscape, Candidate *best) {
    if (tuner->care == CARE_CLOSE || tuner->trial.objective != FOR_MEAN_SQUARE ||
        best->merit >= trial_merit_limit(STANDING_STABLE) || cancel_is_asked(tuner->trial.cancel))
        return;
    size_t trials = REFINING_TRIALS * landscape->count;
    tuner->planned = tuner->trials + tuner->case_count * trials;
    tuner->care = CARE_CLOSE;
    Trial close = tuner_measure(tuner, best->values).trial;
    size_t paths = tuner->trial.paths;
    if (close.is_sampled) {
        tuner->care = CARE_ROUGH;
        tuner->trial.paths *= REFINING_PATHS;
        close = tuner_measure(tuner, best->values).trial;
    }
    if (close.standing == STANDING_STABLE) {
        best->merit = close.merit;
        *best = descent_begin(landscape, *best, REFINING_EDGE, trials);
    }
    tuner->care = CARE_ROUGH;
    tuner->trial.paths = paths;
}

static Candidates find_candidates(Arena *arena, Tuner *tuner) {
    const Key *keys = tuner->variants->keys;
    double own[MAX_SEARCHED_KEYS];
    for (size_t i = 0; i < tuner->free_count; i++)
        own[i] = fmin(fmax(isnan(keys[i].own) ? 0 : keys[i].own, keys[i].least), keys[i].most);
    bool has_verdicts = !tuner->variants->given.problem->type->runs_program;
    Optimisation optimisation = {
        {keys, tuner->free_count, merit_of_free, tuner, tuner->trial.cancel},
        trial_merit_limit(has_verdicts ? STANDING_STABLE : STANDING_NO_VERDICT),
        own,
        tuner->is_cheap,
        tuner->threads};
    Candidates found = {0};
    do {
        tuner->planned = tuner->trials + tuner->case_count * optimise_trials(&optimisation);
        Candidates next = optimise(arena, &optimisation);
        found = next.count ? next : found;
        optimisation.start = found.count ? found.items->values : own;
    } while (found.count && add_case(tuner, found.items));
    if (found.count)
        refine(tuner, &optimisation.landscape, found.items);
    return found;
}

typedef struct {
    Tuner *tuner;
    const Candidate *candidates;
    Setting settings[FINALISTS];
} Final;

static void judge_finalist(void *context, size_t job) {
    Final *final = context;
    final->settings[job] = tuner_worst(final->tuner, final->candidates[job].values);
}

// The search's figures may be rough, so the best two are measured again, and further ones if
// neither proves stable.
Setting tuner_best(Tuner *tuner) {
    Arena arena = {0};
    Candidates found = find_candidates(&arena, tuner);
    Setting best = NOTHING;
    for (size_t first = 0, count; first < found.count && !cancel_is_asked(tuner->trial.cancel) &&
                                  best.trial.standing != STANDING_STABLE;
         first += count) {
        for (count = !first;
             count < FINALISTS && first + count < found.count &&
             found.items[first + count].merit < trial_merit_limit(STANDING_NO_VALUE);)
            count++;
        Final final = {tuner, .candidates = found.items + first};
        parallel_for(count, robust_count(tuner) ? 1 : tuner->threads, judge_finalist, &final);
        for (size_t i = 0; i < count; i++)
            best = final.settings[i].trial.merit < best.trial.merit ? final.settings[i] : best;
        if (!count || best.trial.standing == STANDING_NO_VERDICT)
            break;
    }
    arena_free(&arena);
    return cancel_is_asked(tuner->trial.cancel) ? tuner->so_far : best;
}
