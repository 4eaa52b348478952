#include "stability/lyapunov_exponent.h"

#include "model/lanes.h"
#include "statistics/running_moments.h"

enum { GROUPS = LANE_MULTIPLE, MIN_MEMBERS = 4, MAX_MEMBERS = 256 };
enum { MIN_CHUNK = 8, FIRST_STAGE = 256, DELAYS_IN_FIRST_STAGE = 4, MIN_STAGES = 3 };
enum { PLANNED_STAGES = 6 }; // what the effort should last for, in choosing a population
// Energies stay between 1 / IN_RANGE and IN_RANGE, and a chunk changes them by at most its square.
static const double IN_RANGE = 1e50;
// Shares of the rate. Paths that are all alike have no error but what the stages leave.
static const double ENOUGH_IF_RANDOM = 0.01, ENOUGH = 1e-8, ROUNDING = 1e-14;
static const double GOLDEN = 0.6180339887498949;

typedef struct {
    TangentSystem *system;
    size_t groups, members;
    int64_t chunk, block; // in steps: weights change after a chunk, and a stage is whole blocks
    double *energies, *before, *weights; // [lanes]; a group's weights sum to 1
    size_t *offspring;                   // [members]
    double clones;                       // made in this stage
    double phase;                        // of the resampling
} Population;

// Systematic resampling: a member keeps its place, and its further offspring take those of the
// members that have none.
static void resample(Population *population, size_t first) {
    size_t members = population->members, given = 0, vacant = 0;
    double *weights = population->weights + first, sum = 0;
    population->phase = fmod(population->phase + GOLDEN, 1);
    for (size_t j = 0; j < members; j++) {
        sum += weights[j];
        size_t due =
            j + 1 == members ? members : (size_t)(sum * (double)members + population->phase);
        population->offspring[j] = min_size(due, members) - given;
        given += population->offspring[j];
        weights[j] = 1 / (double)members;
    }
    for (size_t j = 0; j < members; j++)
        for (size_t copy = 1; copy < population->offspring[j]; copy++, vacant++) {
            while (population->offspring[vacant])
                vacant++;
            population->clones++;
            tangent_system_copy_lane(population->system, first + j, first + vacant);
            population->before[first + vacant] = population->before[first + j];
        }
}

// Returns the log of the factor by which the group's mean energy grew.
static double reweigh(Population *population, size_t group) {
    size_t first = group * population->members, end = first + population->members;
    double *weights = population->weights, sum = 0, squares = 0;
    for (size_t lane = first; lane < end; lane++) {
        double energy = population->energies[lane];
        sum += weights[lane] *= weights[lane] > 0 ? energy / population->before[lane] : 0;
        population->before[lane] = energy;
        if (energy > IN_RANGE || (energy < 1 / IN_RANGE && energy > 0)) {
            tangent_system_scale_lane(population->system, lane, 1 / sqrt(energy));
            population->before[lane] = 1;
        }
    }
    for (size_t lane = first; sum > 0 && lane < end; lane++) {
        weights[lane] /= sum;
        squares += weights[lane] * weights[lane];
    }
    if (squares * (double)population->members > 2 && isfinite(sum))
        resample(population, first);
    return log(sum);
}

static Exponent run_stage(Population *population, int64_t blocks) {
    double rates[GROUPS] = {0}, total = 0;
    for (int64_t block = 0; block < blocks; block++) {
        double place = ((double)block + 0.5) / (double)blocks;
        double weight = exp(-1 / (place * (1 - place))) + 1e-300;
        total += weight * (double)population->block;
        for (int64_t left = population->block; left > 0; left -= population->chunk) {
            tangent_system_advance(population->system, min_i64(left, population->chunk),
                                   population->energies);
            for (size_t group = 0; group < population->groups; group++)
                rates[group] += weight * reweigh(population, group) / 2;
        }
    }
    RunningMoments over_groups = {0};
    for (size_t group = 0; group < population->groups; group++) {
        if (!isfinite(rates[group]))
            return (Exponent){rates[group], 0};
        running_moments_add(&over_groups, rates[group] / total);
    }
    if (population->groups == 1)
        return (Exponent){over_groups.mean, 0};
    // The mean of logs falls short of the log of the mean by half the logs' variance.
    double deviation = running_moments_deviation(over_groups);
    double bias =
        population->members == 1 ? 0 : deviation * deviation * (double)(blocks * population->block);
    return (Exponent){over_groups.mean + bias / 2,
                      3 * running_moments_standard_error(over_groups) + bias};
}

static int64_t first_stage_steps(const Delays *delays) {
    return max_i64(FIRST_STAGE, DELAYS_IN_FIRST_STAGE * delays_reach(delays));
}

// Returns the blocks in the first stage.
static int64_t plan_stages(Population *population, const TangentLoop *loop, const Delays *delays) {
    int64_t period = delays_period(delays);
    double safe = log(IN_RANGE) / log(tangent_loop_reach(loop, delays));
    population->chunk =
        (int64_t)fmax(1, fmin(safe, (double)max_i64(MIN_CHUNK, delays_reach(delays) / 4)));
    population->block =
        period ? (population->chunk + period - 1) / period * period : population->chunk;
    return first_stage_steps(delays) / population->block + 1;
}

// The paths of a population are a replica's, if the loop needs replicas.
static TangentShape shape_of(const TangentLoop *loop, const Delays *delays, size_t groups,
                             size_t members) {
    if (groups > 1 && tangent_loop_needs_replicas(loop, delays))
        return (TangentShape){groups, members > 1 ? max_size(members, LANE_MULTIPLE) : 1};
    return (TangentShape){1, groups * members};
}

static bool fits(const TangentLoop *loop, const Delays *delays, TangentShape shape,
                 double effort_a_step) {
    return tangent_loop_cost(loop, delays, shape) <= effort_a_step &&
           tangent_loop_bytes(loop, delays, shape) <= MAX_ANALYSIS_BYTES / 8;
}

// Members give way to the effort first, and then the copies that are played.
static TangentShape choose_shape(TangentLoop *loop, const Delays *delays, size_t groups,
                                 size_t members, double effort_a_step) {
    while (members > MIN_MEMBERS &&
           !fits(loop, delays, shape_of(loop, delays, groups, members), effort_a_step))
        members /= 2;
    TangentShape shape = shape_of(loop, delays, groups, members);
    for (TangentLoop fewer = *loop; !fits(loop, delays, shape, effort_a_step) &&
                                    (fewer.most_played /= 2) >= MIN_PLAYED_COPIES;) {
        TangentShape other = shape_of(&fewer, delays, groups, members);
        if (tangent_loop_cost(&fewer, delays, other) < tangent_loop_cost(loop, delays, shape)) {
            *loop = fewer;
            shape = other;
        }
    }
    return shape;
}

static Exponent run_stages(Population *population, int64_t blocks, double step_cost,
                           double clone_cost, ExponentOptions options, Effort *effort) {
    double enough = population->groups > 1 ? ENOUGH_IF_RANDOM : ENOUGH, drift = 0;
    double block_cost = step_cost * (double)population->block;
    Exponent estimate = {NAN, NAN};
    for (int stage = 1; block_cost * (double)blocks <= effort->left; stage++, blocks *= 2) {
        population->clones = 0;
        Exponent next = run_stage(population, blocks);
        block_cost = step_cost * (double)population->block +
                     clone_cost * population->clones / (double)blocks;
        effort_spend(effort, block_cost * (double)blocks);
        if (!isfinite(next.rate))
            return next;
        // Two stages can agree by chance, so the drift before them counts too.
        double earlier = stage > MIN_STAGES ? drift / 4 : 0;
        drift = fabs(next.rate - estimate.rate);
        estimate = (Exponent){next.rate, next.error + fmax(drift, earlier) + ROUNDING};
        bool is_polished = 2 * block_cost * (double)blocks > options.polish ||
                           estimate.error <= enough * fabs(estimate.rate) + 2 * ROUNDING;
        if (stage >= MIN_STAGES && (estimate.rate + 2 * estimate.error < options.least ||
                                    (is_polished && fabs(estimate.rate) > 2 * estimate.error) ||
                                    estimate.error <= 2 * ROUNDING))
            break;
    }
    return estimate;
}

static Exponent estimate(Arena *arena, TangentLoop loop, Delays delays, ExponentOptions options,
                         Effort *effort) {
    Population population = {
        .groups = loop.noise != TANGENT_QUIET || delays_are_random(&delays) ? GROUPS : 1};
    int64_t blocks = plan_stages(&population, &loop, &delays);
    TangentShape shape =
        choose_shape(&loop, &delays, population.groups,
                     options.is_mean_square && population.groups > 1 ? MAX_MEMBERS : 1,
                     effort->left / (double)(blocks * population.block) / (1 << PLANNED_STAGES));
    double cost = tangent_loop_cost(&loop, &delays, shape);
    if (options.may_shorten) {
        double affordable = fmin(effort->left / cost / (1 << MIN_STAGES), (double)delays.period);
        delays_keep_last(arena, &delays,
                         max_i64(first_stage_steps(&delays) + 1, (int64_t)affordable));
        blocks = plan_stages(&population, &loop, &delays);
    }
    double setup = tangent_loop_setup_cost(&loop, &delays, shape);
    if (setup + cost * (double)(blocks * population.block) * ((1 << MIN_STAGES) - 1) >
            effort->left ||
        tangent_loop_bytes(&loop, &delays, shape) > MAX_ANALYSIS_BYTES)
        return (Exponent){NAN, NAN};
    effort_spend(effort, setup);
    size_t lanes = shape.replicas * shape.lanes;
    population.members = lanes / population.groups;
    population.system = tangent_system_open(arena, &loop, &delays, shape, 0);
    population.energies = arena_doubles(arena, lanes);
    population.before = arena_doubles(arena, lanes);
    population.weights = arena_doubles(arena, lanes);
    population.offspring = arena_new(arena, size_t, population.members);
    vector_spread((double[]){1}, 1, lanes, population.before);
    vector_spread((double[]){1 / (double)population.members}, 1, lanes, population.weights);
    return run_stages(&population, blocks, cost, tangent_system_copy_cost(population.system),
                      options, effort);
}

Exponent lyapunov_exponent(const TangentLoop *loop, const Delays *delays, ExponentOptions options,
                           Effort *effort) {
    Arena arena = {0};
    Exponent exponent = estimate(&arena, *loop, *delays, options, effort);
    arena_free(&arena);
    return exponent;
}
