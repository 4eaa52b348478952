#include "formula/covariance.h"

#include "formula/expectation.h"
#include "model/difference.h"

static const double EXACT = 1e-9;     // a part of a product's size
static const double STRAIGHT = 1e-8;  // the part of a variance or a slope that counts as none of it
static const double ROUNDING = 1e-14; // a part of the size of a formula's terms
static const double BUDGET = 1e10;    // in multiplications
#define TOO_FAST "a formula turns too fast in its noise to be averaged over: use simulate"

typedef enum { FACTOR_VALUE, FACTOR_SLOPE_IN_X, FACTOR_SLOPE_IN_W } FactorKind;

// A random number that one formula makes, less its centre: an entry of xi, of K or of dH/dw.
typedef struct {
    FactorKind kind;
    size_t formula, variable;
    double centre;
    double spread, error; // its root mean square, roughly, and what rounding can add to it
} Factor;

// A formula's value, and then those of its slopes that matter.
typedef struct {
    Factor *items;
    size_t count;
} Factors;

// Adds weight * second[a][b], or weight * first[a] if b is FIRST, to sum[i][j] and to sum[j][i].
typedef struct {
    uint16_t i, j, a, b;
    double weight;
} Term;
enum { FIRST = UINT16_MAX };
_Static_assert((int)MAX_FORMULAS < (int)FIRST, "a term can name any component");

typedef struct {
    size_t p, count;
    Term *terms;
} Scatter;

static void add_scatter(void *context, const double *second, const double *first, double *sum) {
    const Scatter *scatter = context;
    size_t p = scatter->p;
    for (const Term *term = scatter->terms; term < scatter->terms + scatter->count; term++) {
        double moment = term->b != FIRST ? second[term->a * p + term->b]
                        : first          ? first[term->a]
                                         : 0;
        sum[term->i * p + term->j] += term->weight * moment;
        sum[term->j * p + term->i] += term->weight * moment;
    }
}

static double *variable_of(const Averager *averager, const Factor *factor) {
    const Compiled *compiled = &averager->compiled;
    return (factor->kind == FACTOR_SLOPE_IN_W ? compiled->w : compiled->x) + factor->variable;
}

static double factor_now(const Averager *averager, const Factor *factor) {
    Formula formula = averager->compiled.f[factor->formula];
    return (factor->kind == FACTOR_VALUE
                ? formula_value(formula)
                : formula_piecewise_slope(formula, variable_of(averager, factor))) -
           factor->centre;
}

typedef struct {
    const Averager *averager;
    const Inputs *inputs;
    const Factor *left, *right; // `right` may be NULL, or the same as `left`
    const size_t *normal;       // if set, this one of the inputs' standard normals is a factor too
} Product;

static double product_at(void *context, const double *z) {
    const Product *product = context;
    averager_set_noise(product->averager, product->inputs, z);
    double left = factor_now(product->averager, product->left);
    double right = product->right == product->left ? left
                   : product->right                ? factor_now(product->averager, product->right)
                                                   : 1;
    return left * right * (product->normal ? z[*product->normal] : 1);
}

static double mean_of(Product product) {
    return average_checked(&product.averager->averages[product.inputs->count], product_at,
                           &product);
}

// Sets the spread, and a rough centre for all but a slope in w, which is wanted whole.
static void survey_factor(const Averager *averager, Factor *factor) {
    const Inputs *inputs = &averager->inputs[factor->formula];
    const Average *average = &averager->averages[inputs->count];
    if (factor->kind != FACTOR_SLOPE_IN_W)
        factor->centre =
            average_roughly(average, product_at, &(Product){averager, inputs, factor, NULL, NULL});
    factor->spread = sqrt(
        average_roughly(average, product_at, &(Product){averager, inputs, factor, factor, NULL}));
}

// Leaves out the slopes in x that the noise does not change.
static Factors list_factors(Arena *arena, Averager *averager, const Expression *expression,
                            size_t i) {
    const Inputs *inputs = &averager->inputs[i];
    size_t p = expression->problem.dimension, *named = arena_new(arena, size_t, p);
    size_t in_x = formula_variables(expression->f.texts[i], "x", named, 0, p);
    size_t count = 1 + in_x + inputs->count;
    Factor *all = arena_new(arena, Factor, count);
    double size = 0;
    for (size_t n = 0; n < count; n++) {
        all[n] = n == 0 ? (Factor){FACTOR_VALUE, .formula = i}
                 : n <= in_x
                     ? (Factor){FACTOR_SLOPE_IN_X, i, .variable = named[n - 1]}
                     : (Factor){FACTOR_SLOPE_IN_W, i, .variable = inputs->indices[n - 1 - in_x]};
        if (all[n].kind == FACTOR_SLOPE_IN_W && averager->noise.relative == 0)
            continue;
        survey_factor(averager, &all[n]);
        size +=
            hypot(all[n].centre, all[n].spread) * (n ? fabs(*variable_of(averager, &all[n])) : 1);
    }
    all->centre = averager_mean(averager, i);
    all->error = ROUNDING * size;
    Factors kept = {all, 1};
    for (Factor *slope = all + 1; slope < all + count; slope++) {
        slope->error = all->error / difference_step(*variable_of(averager, slope));
        if (!(slope->spread <= slope->error + STRAIGHT * fabs(slope->centre)))
            kept.items[kept.count++] = *slope;
    }
    return kept;
}

typedef struct {
    Averager *averager;
    size_t p;
    Factors *factors; // by formula; none for one that names no noise
    double *covariance, *sensitivity;
    Scatter *scatter;
} Moments;

// The inputs of formulas i and j, or none if they are independent. Past MAX_NORMALS, only a count.
static Inputs join_inputs(const Averager *averager, size_t i, size_t j) {
    const Inputs *own = &averager->inputs[i], *other = &averager->inputs[j];
    Inputs both = *own;
    for (size_t n = 0; n < other->count; n++) {
        size_t seen = 0;
        while (seen < own->count && own->indices[seen] != other->indices[n])
            seen++;
        if (seen == own->count && both.count++ < MAX_NORMALS)
            both.indices[both.count - 1] = other->indices[n];
    }
    return both.count < own->count + other->count ? both : (Inputs){0};
}

// The rule's mean of each of formula i's factors times each of formula j's.
static double *average_products(Arena *arena, const Moments *moments, const Quadrature *rule,
                                const Inputs *both, size_t i, size_t j) {
    Factors left = moments->factors[i], right = moments->factors[j];
    double *means = arena_doubles(arena, left.count * right.count);
    double *values = arena_doubles(arena, right.count), z[MAX_NORMALS];
    for (size_t point = 0; point < rule->size; point++) {
        double weight = quadrature_point(rule, point, z);
        averager_set_noise(moments->averager, both, z);
        for (size_t n = 0; n < right.count; n++)
            values[n] = factor_now(moments->averager, &right.items[n]);
        for (size_t m = 0; m < left.count; m++) {
            double value =
                weight * (i == j ? values[m] : factor_now(moments->averager, &left.items[m]));
            for (size_t n = 0; n < right.count; n++)
                means[m * right.count + n] += value * values[n];
        }
    }
    return means;
}

static bool is_wanted(const Factor *left, const Factor *right) {
    if (left->kind != FACTOR_SLOPE_IN_W && right->kind != FACTOR_SLOPE_IN_W)
        return true;
    return left->kind == right->kind && left->variable == right->variable;
}

// The mean of a product, from what the two rules made of it. It is NaN if there is none to be had.
static double settle(Product product, double mean, double check) {
    const Factor *left = product.left, *right = product.right;
    double doubt = left->error * right->spread + left->spread * right->error;
    if (!(fabs(mean - check) <= EXACT * left->spread * right->spread + doubt))
        mean = mean_of(product);
    if (isnan(mean) && left->kind == FACTOR_VALUE && right->kind == FACTOR_VALUE)
        mean = average_scattered(product.inputs->count, product_at, &product);
    return mean;
}

static void record(Moments *moments, const Factor *left, const Factor *right, double mean) {
    size_t i = left->formula, j = right->formula, p = moments->p;
    double weight = i == j ? mean / 2 : mean;
    if (left->kind != FACTOR_SLOPE_IN_X && right->kind != FACTOR_SLOPE_IN_X) {
        double *matrix = left->kind == FACTOR_VALUE ? moments->covariance : moments->sensitivity;
        matrix[i * p + j] += weight;
        matrix[j * p + i] += weight;
    } else if (mean != 0) {
        size_t a = left->kind == FACTOR_VALUE ? right->variable : left->variable;
        size_t b = left->kind == right->kind ? right->variable : FIRST;
        moments->scatter->terms[moments->scatter->count++] =
            (Term){(uint16_t)i, (uint16_t)j, (uint16_t)a, (uint16_t)b, weight};
    }
}

static bool covary(Moments *moments, const Inputs *both, size_t i, size_t j) {
    const Average *average = &moments->averager->averages[both->count];
    Factors left = moments->factors[i], right = moments->factors[j];
    Arena scratch = {0};
    const double *means = average_products(&scratch, moments, &average->rule, both, i, j);
    const double *checks = average_products(&scratch, moments, &average->check, both, i, j);
    double mean = 0;
    for (size_t at = 0; at < left.count * right.count && isfinite(mean); at++) {
        Product product = {moments->averager, both, &left.items[at / right.count],
                           &right.items[at % right.count], NULL};
        if (!is_wanted(product.left, product.right))
            continue;
        mean = settle(product, means[at], checks[at]);
        record(moments, product.left, product.right, mean);
    }
    arena_free(&scratch);
    return isfinite(mean);
}

// Makes room for the terms, and returns NULL; or else says why they cannot be had.
static const char *plan_terms(Arena *arena, Moments *moments) {
    double terms = 0, work = 0;
    for (size_t i = 0; i < moments->p; i++)
        for (size_t j = 0; j <= i; j++) {
            size_t normals = join_inputs(moments->averager, i, j).count;
            if (normals > MAX_NORMALS)
                return "two formulas name over 8 noise components, too many to average over";
            double products =
                normals ? (double)(moments->factors[i].count * moments->factors[j].count) : 0;
            terms += fmax(products - 1, 0);
            work += 2 * products * (double)moments->averager->averages[normals].rule.size;
        }
    if (terms * sizeof(Term) > LARGEST_REPLY_NOISE * sizeof(double) || work > BUDGET)
        return "the noise multiplies too many components to be averaged over: use simulate";
    moments->scatter->terms = arena_new(arena, Term, (size_t)terms);
    return NULL;
}

static const char *find_moments(Arena *arena, Moments *moments) {
    const char *reason = plan_terms(arena, moments);
    for (size_t i = 0; !reason && i < moments->p; i++)
        for (size_t j = 0; !reason && j <= i; j++) {
            Inputs both = join_inputs(moments->averager, i, j);
            if (both.count && !covary(moments, &both, i, j))
                reason = TOO_FAST;
        }
    return reason;
}

// Whether all of each formula's variance is linear in w.
static bool is_linear(const Moments *moments) {
    for (size_t i = 0; i < moments->p; i++) {
        const Inputs *inputs = &moments->averager->inputs[i];
        double variance = moments->covariance[i * moments->p + i], linear = 0;
        for (size_t n = 0; n < inputs->count; n++)
            linear += pow(
                mean_of((Product){moments->averager, inputs, moments->factors[i].items, NULL, &n}),
                2);
        if (!(variance - linear <= STRAIGHT * (variance + STRAIGHT)))
            return false;
    }
    return true;
}

// Returns whether any is a slope in x. Those have their exact centres, where one can be had.
static bool find_factors(Arena *arena, const Expression *expression, Moments *moments) {
    Averager *averager = moments->averager;
    bool multiplies = false;
    for (size_t i = 0; i < moments->p; i++) {
        const Inputs *inputs = &averager->inputs[i];
        Arena scratch = {0};
        Factors factors =
            inputs->count ? list_factors(&scratch, averager, expression, i) : (Factors){0};
        for (size_t n = 0; n < factors.count; n++)
            if (factors.items[n].kind == FACTOR_SLOPE_IN_X) {
                factors.items[n].centre +=
                    mean_of((Product){averager, inputs, &factors.items[n], NULL, NULL});
                multiplies = true;
            }
        if (factors.count)
            moments->factors[i] = (Factors){
                arena_copy(arena, factors.items, factors.count * sizeof(Factor)), factors.count};
        arena_free(&scratch);
    }
    return multiplies;
}

ReplyNoise covariance_noise(MeanField *mean_field, const EvaluatorModel *model, const double *theta,
                            Arena *arena) {
    const Noise *noise = &model->noise;
    size_t p = mean_field->problem->dimension;
    if (!model->problem->noise_inputs || (noise->std == 0 && noise->relative == 0))
        return (ReplyNoise){0};
    Moments moments = {.averager = averager_at(mean_field, model, theta),
                       .p = p,
                       .factors = arena_new(arena, Factors, p),
                       .covariance = arena_doubles(arena, p * p),
                       .sensitivity = arena_doubles(arena, p * p),
                       .scatter = arena_copy(arena, &(Scatter){.p = p}, sizeof(Scatter))};
    bool multiplies = find_factors(arena, moments.averager->expression, &moments);
    bool is_correlated = noise->correlation != 0;
    const char *reason = is_correlated && multiplies
                             ? "correlated noise multiplies theta: use simulate"
                             : find_moments(arena, &moments);
    if (!reason && is_correlated && !is_linear(&moments))
        reason = "correlated noise passes through a nonlinear formula: use simulate";
    if (reason)
        return reply_noise_coloured(multiplies, reason);
    return (ReplyNoise){.memory = is_correlated ? NOISE_AR1 : NOISE_WHITE,
                        .multiplies = multiplies,
                        .covariance = moments.covariance,
                        .add_scatter = multiplies ? add_scatter : NULL,
                        .context = moments.scatter,
                        .cost = 2 * (double)moments.scatter->count,
                        .sensitivity = noise->relative != 0 ? moments.sensitivity : NULL};
}
