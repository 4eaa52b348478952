#include "regression/batch.h"

#include "model/lanes.h"
#include "regression/chunk.h"

#include <string.h>

// Each row's entry (a, b) of a symmetric matrix M over outputs.
typedef void Coupling(const Chunk *chunk, size_t a, size_t b, double *out);

static void curvature(const Chunk *chunk, size_t a, size_t b, double *out) {
    for (size_t r = 0; r < chunk->count; r++)
        out[r] = (a == b ? chunk->diagonal[a][r] : 0) - chunk->chances[a][r] * chunk->chances[b][r];
}

static void residual_product(const Chunk *chunk, size_t a, size_t b, double *out) {
    for (size_t r = 0; r < chunk->count; r++)
        out[r] = chunk->residuals[a][r] * chunk->residuals[b][r];
}

// Adds `factor` times the mean over rows of M (x) x x'.
static void add_mean(Chunk *chunk, Coupling *coupling, double factor, double *out) {
    const Objective *objective = &chunk->fit->objective;
    Arena scratch = {0};
    double *packed = arena_doubles(&scratch, packed_size(objective));
    ByRow weights = {0};
    for (size_t first = 0; chunk_load(chunk, first); first += FIT_CHUNK)
        for (size_t a = 0; a < objective->outputs; a++)
            for (size_t b = 0; b <= a; b++) {
                coupling(chunk, a, b, weights);
                chunk_add_outer(chunk, weights,
                                packed + triangle_index(a, b) * triangle_size(objective->width));
            }
    packed_add_to(objective, packed, factor / (double)chunk->rows->count, out);
    arena_free(&scratch);
}

void batch_jacobian(Fit *fit, const Rows *rows, const double *theta, double *out) {
    size_t p = fit->objective.outputs * fit->objective.width;
    Arena scratch = {0};
    Chunk chunk = chunk_open(&scratch, fit, rows, theta);
    add_mean(&chunk, curvature, -1, out);
    for (size_t j = 0; j < p; j++)
        out[j * p + j] -= fit->objective.l2;
    arena_free(&scratch);
}

// A row answers g - H e, less the penalty, which is not random. With S = E[e e'] and m = E[e], the
// scatter of a batch is its share of
//     the mean over rows of  H S H - H m g' - g m' H,  less the same of the means of g and H.
// The input is S, packed as forms, and then m.
typedef struct {
    Chunk chunk;
    size_t p, packed;
    double share;
    double *mean;    // of g
    double *hessian; // the mean of H; it and all below are made on the first call
    double *input, *output, *product;
    ByRow *forms, *pulls, *pushes;
    double *table;     // [input][output], once it has paid for itself
    double table_cost; // of making it, or 0 if it never would
    double rows_cost, spent;
    Arena arena;
} Scatter;

// With Q the forms of S and u = x' m, a row adds M (x) x x' for M = C Q C - C u r' - r u' C. That
// is
//     D Q D + pulls chances' + chances pulls' - pushes r' - r pushes'
// for D the diagonal, pushes = C u and pulls = (chances' Q chances / 2) chances - D Q chances.
KERNEL_PART void find_pulls(const Scatter *scatter, const double *input) {
    const Chunk chunk = scatter->chunk;
    size_t outputs = chunk.fit->objective.outputs, width = chunk.fit->objective.width;
    ByRow *pulls = scatter->pulls, *pushes = scatter->pushes, bend = {0}, level = {0};
    memset(pulls, 0, outputs * sizeof *pulls);
    for (size_t a = 0; a < outputs; a++) {
        chunk_dot(&chunk, input + scatter->packed + a * width, pushes[a]);
        for (size_t b = 0; b <= a; b++) {
            double *form = scatter->forms[triangle_index(a, b)];
            chunk_form(&chunk, input + triangle_index(a, b) * triangle_size(width), form);
            for (size_t r = 0; r < chunk.count; r++)
                pulls[a][r] += form[r] * chunk.chances[b][r];
            for (size_t r = 0; b < a && r < chunk.count; r++)
                pulls[b][r] += form[r] * chunk.chances[a][r];
        }
    }
    for (size_t a = 0; a < outputs; a++)
        for (size_t r = 0; r < chunk.count; r++) {
            bend[r] += chunk.chances[a][r] * pulls[a][r] / 2;
            level[r] += chunk.chances[a][r] * pushes[a][r];
        }
    for (size_t a = 0; a < outputs; a++)
        for (size_t r = 0; r < chunk.count; r++) {
            pulls[a][r] = bend[r] * chunk.chances[a][r] - chunk.diagonal[a][r] * pulls[a][r];
            pushes[a][r] = chunk.diagonal[a][r] * pushes[a][r] - level[r] * chunk.chances[a][r];
        }
}

KERNEL static void add_chunk(const Scatter *scatter, const double *input, double *output) {
    const Chunk chunk = scatter->chunk;
    ByRow *pulls = scatter->pulls, *pushes = scatter->pushes, weights = {0};
    find_pulls(scatter, input);
    for (size_t a = 0; a < chunk.fit->objective.outputs; a++)
        for (size_t b = 0; b <= a; b++, output += triangle_size(chunk.fit->objective.width)) {
            const double *form = scatter->forms[triangle_index(a, b)];
            for (size_t r = 0; r < chunk.count; r++)
                weights[r] = chunk.diagonal[a][r] * form[r] * chunk.diagonal[b][r] +
                             pulls[a][r] * chunk.chances[b][r] + chunk.chances[a][r] * pulls[b][r] -
                             pushes[a][r] * chunk.residuals[b][r] -
                             chunk.residuals[a][r] * pushes[b][r];
            chunk_add_outer(&chunk, weights, output);
        }
}

static void tabulate(Scatter *scatter) {
    size_t inputs = scatter->packed + scatter->p;
    double *unit = arena_doubles(&scatter->arena, inputs);
    scatter->table = arena_doubles(&scatter->arena, inputs * scatter->packed);
    for (size_t first = 0; chunk_load(&scatter->chunk, first); first += FIT_CHUNK)
        for (size_t i = 0; i < inputs; i++) {
            unit[i] = 1;
            add_chunk(scatter, unit, scatter->table + i * scatter->packed);
            unit[i] = 0;
        }
}

KERNEL static void look_up(const Scatter *scatter, double *restrict output) {
    for (size_t i = 0, packed = scatter->packed; i < packed + scatter->p; i++)
        for (size_t j = 0; j < packed; j++)
            output[j] += scatter->input[i] * scatter->table[i * packed + j];
}

// The table is made once the passes over the rows have cost as much, so that neither a few calls
// nor many take over twice what they need.
static void sum_over_rows(Scatter *scatter) {
    memset(scatter->output, 0, scatter->packed * sizeof(double));
    if (!scatter->table && scatter->table_cost && scatter->spent >= scatter->table_cost)
        tabulate(scatter);
    if (scatter->table) {
        look_up(scatter, scatter->output);
        return;
    }
    for (size_t first = 0; chunk_load(&scatter->chunk, first); first += FIT_CHUNK)
        add_chunk(scatter, scatter->input, scatter->output);
    scatter->spent += scatter->rows_cost;
}

static void prepare(Scatter *scatter) {
    Arena *arena = &scatter->arena;
    size_t p = scatter->p, outputs = scatter->chunk.fit->objective.outputs;
    scatter->hessian = arena_doubles(arena, p * p);
    add_mean(&scatter->chunk, curvature, 1, scatter->hessian);
    scatter->input = arena_doubles(arena, scatter->packed + p);
    scatter->output = arena_doubles(arena, scatter->packed);
    scatter->product = arena_doubles(arena, p);
    scatter->forms = arena_new(arena, ByRow, triangle_size(outputs));
    scatter->pulls = arena_new(arena, ByRow, outputs);
    scatter->pushes = arena_new(arena, ByRow, outputs);
}

static void subtract_means(const Scatter *scatter, const double *second, const double *first,
                           double *sum) {
    size_t p = scatter->p;
    const Matrix hessian = {p, 0, scatter->hessian};
    double *product = scatter->product;
    for (size_t j = 0; j < p; j++) {
        matrix_apply(&(Matrix){p, 0, second}, 1, hessian.columns + j * p, NULL, product, 1);
        matrix_apply(&hessian, -scatter->share, product, sum + j * p, sum + j * p, 1);
    }
    if (!first)
        return;
    matrix_apply(&hessian, scatter->share, first, NULL, product, 1);
    for (size_t j = 0; j < p; j++)
        for (size_t i = 0; i < p; i++)
            sum[j * p + i] += product[i] * scatter->mean[j] + scatter->mean[i] * product[j];
}

static void add_scatter(void *context, const double *second, const double *first, double *sum) {
    Scatter *scatter = context;
    const Objective *objective = &scatter->chunk.fit->objective;
    if (!scatter->hessian)
        prepare(scatter);
    packed_from_forms(objective, second, scatter->input);
    for (size_t j = 0; j < scatter->p; j++)
        scatter->input[scatter->packed + j] = first ? first[j] : 0;
    sum_over_rows(scatter);
    packed_add_to(objective, scatter->output, scatter->share / (double)scatter->chunk.rows->count,
                  sum);
    subtract_means(scatter, second, first, sum);
}

static void close_scatter(void *scatter) {
    arena_free(&((Scatter *)scatter)->arena);
}

static void count_costs(Scatter *scatter, ReplyNoise *noise) {
    double p = (double)scatter->p, packed = (double)scatter->packed,
           entries = packed * (packed + p);
    double rows = (double)scatter->chunk.rows->count;
    scatter->rows_cost = 2 * rows * (packed + p);
    bool wants_table = entries < scatter->rows_cost / 2 && entries <= LARGEST_REPLY_NOISE;
    scatter->table_cost = wants_table ? rows * entries : 0;
    noise->cost = 2 * p * p * p + (wants_table ? entries : scatter->rows_cost);
    noise->setup_cost = rows * packed + 2 * scatter->table_cost;
}

ReplyNoise batch_noise(Arena *arena, Objective objective, const Rows *rows, size_t batch,
                       const double *theta) {
    if (!batch || rows->count == 1)
        return (ReplyNoise){0};
    size_t p = objective.outputs * objective.width;
    objective.l2 = 0;
    Fit *fit = fit_open(arena, objective, 1);
    double *mean = arena_doubles(arena, p), *covariance = arena_doubles(arena, p * p);
    Scatter *scatter = arena_new(arena, Scatter, 1);
    *scatter = (Scatter){
        .chunk = chunk_open(arena, fit, rows, arena_copy(arena, theta, p * sizeof *theta)),
        .p = p,
        .packed = packed_size(&objective),
        .share = 1 / (double)batch,
        .mean = mean};
    arena_defer(arena, close_scatter, scatter);
    fit_direction(fit, rows, NULL, 0, theta, mean);
    add_mean(&scatter->chunk, residual_product, scatter->share, covariance);
    for (size_t j = 0; j < p; j++)
        for (size_t i = 0; i < p; i++)
            covariance[j * p + i] -= mean[i] * mean[j] * scatter->share;
    ReplyNoise noise = {.multiplies = true,
                        .reply_cost = (double)batch * (double)(2 * p + 10 * objective.outputs),
                        .covariance = covariance,
                        .add_scatter = add_scatter,
                        .context = scatter};
    count_costs(scatter, &noise);
    return noise;
}
