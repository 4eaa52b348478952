#include "stability/rates.h"

#include "moments/mean_square.h"
#include "stability/lyapunov_exponent.h"
#include "stability/noisy_loop.h"

static const double EXACT = 1e-6;    // an error under this share of the rate is none
static const double NEUTRAL = 1e-12; // what rounding leaves of a rate of 0
// Efforts for an estimate whose sign is clear: with random delays, and with ones that repeat.
static const double POLISH = 4e6, POLISH_SHARE = 0.1;
static const double LATE_SHARE = 0.02; // of the effort, for the growth under a decreasing alpha
static const char TOO_COSTLY[] = "the loop is past the limit on work and memory: judge it by the "
                                 "errors that `lagloop simulate` gives";
static const char ON_BOUNDARY[] = "a root lies on the stability boundary, or too near it to call";
static const char VANISHES[] = "the error vanishes in finitely many steps";

static Rate unknown(const char *reason) {
    return (Rate){NAN, 0, SIDE_UNKNOWN, reason};
}

Rates rates_unknown(const char *reason) {
    return (Rates){unknown(reason), unknown(reason), NAN};
}

Rate rate_of_root(Arena *arena, Rightmost rightmost, double unit) {
    if (!rightmost.accurate)
        return (Rate){NAN, 0, rightmost.side,
                      arena_print(arena,
                                  "inaccurate: the largest real part is only known to be between "
                                  "%.6g and %.6g",
                                  rightmost.low / unit, rightmost.high / unit)};
    return (Rate){creal(rightmost.root) / unit, 0, rightmost.side,
                  rightmost.side == SIDE_UNKNOWN ? ON_BOUNDARY : VANISHES};
}

static Rate rate_within(double value, double error) {
    if (isnan(value) || value == INFINITY)
        return unknown(isnan(value) ? TOO_COSTLY : "the error grows too fast to follow");
    error = error > EXACT * fabs(value) + NEUTRAL ? error : 0;
    if (fabs(value) > error + NEUTRAL)
        return (Rate){value, error, value < 0 ? SIDE_STABLE : SIDE_UNSTABLE, VANISHES};
    return (Rate){value, error, SIDE_UNKNOWN,
                  error > 0 ? "the estimated growth is too near zero to call" : ON_BOUNDARY};
}

static bool can_find_roots(const Equation *equation, double effort) {
    return equation_is_workable(equation) && equation_load(equation) <= effort / 1000;
}

Rate rates_limit(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                 double effort) {
    Equation limit = linearisation_limit(arena, linearisation, delays->shares);
    limit.skips_line = linearisation->equilibria->is_coupled;
    if (!can_find_roots(&limit, effort))
        return unknown(TOO_COSTLY);
    return rate_of_root(arena, roots_rightmost(&limit, NAN, &(Effort){effort}), 1);
}

// False if the delays vary, or the roots cannot be found.
static bool find_root(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                      double effort, Rates *rates) {
    if (!delays_are_fixed(delays))
        return false;
    int64_t *held = arena_new(arena, int64_t, delays->scenario.evaluator_count);
    FOR_EACH_GROUP(i, &delays->scenario)
        held[i] = delays->laws[i].delays[0];
    Equation equation = linearisation_equation(arena, linearisation, held);
    if (!can_find_roots(&equation, effort))
        return false;
    Rightmost rightmost = roots_rightmost(&equation, NAN, &(Effort){effort});
    rates->growth = rate_of_root(arena, rightmost, 1);
    rates->root = rightmost.root;
    return rightmost.accurate || rightmost.side != SIDE_UNKNOWN;
}

// The equation's blocks are those of each group's sum, which says too little of copies that differ
// unless they keep in step.
static int count_blocks(const Linearisation *linearisation, const Delays *delays) {
    FOR_EACH_LINEAR_GROUP(group, linearisation)
        if (group->jacobians &&
            (delays_is_random(delays, group->first) || delays->series[group->first].count))
            return 0;
    return linearisation->equation.block_count;
}

// The loops whose fastest mean square is the linearisation's. With no noise to couple them they are
// its equation's blocks, which are small, and free of the transients that one feeds into another.
static int parts_of(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                    RandomLoop **parts) {
    int blocks = linearisation->has_multiplying_noise ? 0 : count_blocks(linearisation, delays);
    int count = blocks ? blocks : 1;
    if (!delays_have_states(delays))
        return 0;
    *parts = arena_new(arena, RandomLoop, (size_t)count);
    for (int i = 0; i < count; i++) {
        Linearisation *part = arena_new(arena, Linearisation, 1);
        *part = blocks ? linearisation_of_block(arena, linearisation, i) : *linearisation;
        if (noisy_loop_make(arena, part, delays, true, *parts + i))
            return 0;
    }
    return count;
}

// Where noise leaks along a line of roots, that line's modes count too.
static const Linearisation *as_noise_sees(Arena *arena, const Linearisation *linearisation) {
    if (!linearisation_leaks(linearisation))
        return linearisation;
    Linearisation whole = linearisation_whole(arena, linearisation);
    return arena_copy(arena, &whole, sizeof whole);
}

static MeanSquareGrowth solve_mean_square(Arena *arena, const Linearisation *linearisation,
                                          const Delays *delays, double least, Effort *effort) {
    RandomLoop *parts;
    int count = parts_of(arena, linearisation, delays, &parts);
    MeanSquareGrowth fastest = {NAN, least, count ? -INFINITY : INFINITY};
    double open = -INFINITY; // the most that a part with no value can have
    for (int i = 0; i < count; i++) {
        MeanSquareGrowth part = mean_square_growth(&parts[i], least, effort);
        fastest = (MeanSquareGrowth){fmax(fastest.value, part.value), fmax(fastest.low, part.low),
                                     fmax(fastest.high, part.high)};
        open = isnan(part.value) ? fmax(open, part.high) : open;
    }
    fastest.value = open <= fastest.value ? fastest.value : NAN;
    return fastest;
}

double rates_margin(const Linearisation *linearisation, const Delays *delays, double alpha,
                    Effort *effort) {
    Arena arena = {0};
    RandomLoop *parts;
    int count = parts_of(&arena, as_noise_sees(&arena, linearisation), delays, &parts);
    double least = count && !delays->reason ? INFINITY : NAN;
    for (int i = 0; i < count && least > 0; i++) {
        parts[i].alpha = (StepSize){.scale = alpha};
        double margin = mean_square_margin(&parts[i], effort);
        least = margin >= least ? least : margin;
    }
    arena_free(&arena);
    return least;
}

static Rate estimate(const Linearisation *linearisation, const Delays *delays,
                     ExponentOptions options, double effort) {
    Arena arena = {0};
    bool has_noise = options.is_mean_square && linearisation->has_multiplying_noise;
    int count = has_noise ? 0 : count_blocks(linearisation, delays);
    Delays played = *delays;
    Effort left = {effort};
    options.may_shorten = delays->period > 0;
    Exponent fastest = {delays_play_traces(&arena, &played, &left) ? -INFINITY : NAN, 0};
    double highest = -INFINITY;
    options.polish /= fmax(1, count);
    for (int i = 0; i < (count ? count : 1) && !isnan(fastest.rate); i++) {
        Linearisation part_of =
            count ? linearisation_of_block(&arena, linearisation, i) : *linearisation;
        TangentLoop loop =
            tangent_loop_of(&part_of, has_noise ? TANGENT_MULTIPLYING : TANGENT_QUIET);
        Effort share = {left.left / fmax(1, count - i)};
        left.left -= share.left;
        options.least = fastest.rate;
        Exponent part = lyapunov_exponent(&loop, &played, options, &share);
        left.left += share.left;
        highest = fmax(highest, part.rate + part.error);
        fastest = part.rate <= fastest.rate ? fastest : part;
    }
    arena_free(&arena);
    return rate_within(fastest.rate, fmax(fastest.error, highest - fastest.rate));
}

static Rate estimate_growth(const Linearisation *linearisation, const Delays *delays,
                            bool sign_is_known, double effort) {
    bool is_random = delays_are_random(delays);
    double polish = is_random ? POLISH : POLISH_SHARE * effort;
    Rate rate = estimate(linearisation, delays, (ExponentOptions){.polish = polish},
                         sign_is_known && is_random ? 2 * polish : effort);
    return isnan(rate.value) && sign_is_known
               ? estimate(linearisation, delays, (ExponentOptions){0}, effort)
               : rate;
}

// An estimate, made to fit what is proven.
static Rate confine(Rate rate, double low, double high) {
    if (rate.value < low || rate.value > high) {
        double error = rate.error;
        rate = rate_within(fmin(fmax(rate.value, low), high), error);
        rate.error = error;
    }
    if (low > NEUTRAL || high < -NEUTRAL)
        rate.side = low > 0 ? SIDE_UNSTABLE : SIDE_STABLE;
    return rate;
}

// Noise that multiplies the error and remembers its past can calm a loop. Any other only adds to
// the growth.
static bool noise_only_adds(const Linearisation *linearisation) {
    bool all = true;
    FOR_EACH_LINEAR_GROUP(group, linearisation)
        all &= !(group->own.multiplies && group->own.memory != NOISE_WHITE) &&
               !(group->added.relative > 0 && group->added.correlation != 0);
    return all;
}

static Rates constant_rates(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                            double effort) {
    if (delays->reason)
        return rates_unknown(delays->reason);
    Rates rates = rates_unknown(TOO_COSTLY);
    bool has_root = find_root(arena, linearisation, delays, effort, &rates);
    bool is_random = linearisation->has_multiplying_noise || delays_are_random(delays);
    if (has_root && !is_random)
        return (Rates){rates.growth, rates.growth, rates.root};

    Arena scratch = {0};
    const Linearisation *noisy = as_noise_sees(&scratch, linearisation);
    bool is_ordered = noise_only_adds(linearisation);
    double least =
        is_ordered && has_root && !isnan(rates.growth.value) ? rates.growth.value : -INFINITY;
    MeanSquareGrowth exact = solve_mean_square(&scratch, noisy, delays, least, &(Effort){effort});
    rates.mean_square = rate_within(exact.value, 0);
    double high = !is_ordered ? INFINITY : isnan(exact.value) ? exact.high : exact.value;
    if (!has_root && (is_random || isnan(exact.value)))
        rates.growth =
            confine(estimate_growth(linearisation, delays, high < 0, effort), -INFINITY, high);
    if (!is_random)
        rates.growth = rates.mean_square = isnan(exact.value) ? rates.growth : rates.mean_square;
    else if (isnan(exact.value))
        rates.mean_square =
            confine(estimate(noisy, delays,
                             (ExponentOptions){true, .polish = POLISH_SHARE * effort}, effort),
                    fmax(exact.low, is_ordered ? rates.growth.value - rates.growth.error : NAN),
                    exact.high);
    if (rates.growth.side == SIDE_UNSTABLE)
        rates.mean_square.side = SIDE_UNSTABLE;
    // The verdict cannot rest on a growth that its error leaves open, so neither may the figure.
    if (rates.mean_square.side == SIDE_UNSTABLE && rates.growth.side == SIDE_UNKNOWN &&
        rates.growth.error > 0 && rates.growth.value > 0) {
        rates.growth.error += rates.growth.value;
        rates.growth.value = 0;
    }
    arena_free(&scratch);
    return rates;
}

Rates rates_at(Arena *arena, const Linearisation *linearisation, const Delays *delays, double alpha,
               double effort) {
    Scenario scenario = *linearisation->scenario;
    Linearisation constant = *linearisation;
    Delays same = *delays;
    same.scenario.alpha = scenario.alpha = (StepSize){.scale = alpha};
    constant.scenario = &scenario;
    constant.equation.alpha = alpha;
    return constant_rates(arena, &constant, &same, effort);
}

static double late_alpha(const Scenario *scenario) {
    enum { PLACES = 32 };
    double sum = 0;
    for (int i = 0; i < PLACES; i++)
        sum += step_size(&scenario->alpha,
                         (int64_t)((double)scenario->steps * (1 + (i + 0.5) / PLACES) / 2));
    return sum / PLACES;
}

static Rates limit_rates(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                         double effort) {
    if (linearisation->scenario->alpha.power > 1)
        return rates_unknown(
            "with alpha.power over 1 the steps have a finite sum, so theta stops short");
    Rate rate = rates_limit(arena, linearisation, delays, effort);
    rate.value = NAN;
    rate.reason = rate.side == SIDE_UNKNOWN ? rate.reason : "it tends to 0 as alpha decreases";
    Rates rates = {rate, rate, NAN};
    Linearisation quiet = *linearisation;
    quiet.has_multiplying_noise = false;
    if (rate.side != SIDE_UNKNOWN) {
        Rate late =
            rates_at(arena, &quiet, delays, late_alpha(quiet.scenario), LATE_SHARE * effort).growth;
        rates.growth.value = late.value;
        rates.growth.error = late.error;
    }
    return rates;
}

Rates rates_find(Arena *arena, const Linearisation *linearisation, const Delays *delays,
                 double effort) {
    return linearisation->scenario->alpha.power > 0
               ? limit_rates(arena, linearisation, delays, effort)
               : constant_rates(arena, linearisation, delays, effort);
}

bool rates_can_hold(const Linearisation *linearisation, const Delays *delays, double effort) {
    Arena arena = {0};
    Rates rates = {.growth = rates_limit(&arena, linearisation, delays, effort)};
    if (rates.growth.side == SIDE_UNSTABLE && linearisation->scenario->alpha.power == 0 &&
        !delays->reason && !find_root(&arena, linearisation, delays, effort, &rates))
        rates.growth = estimate(linearisation, delays, (ExponentOptions){0}, effort);
    arena_free(&arena);
    return rates.growth.side != SIDE_UNSTABLE;
}
