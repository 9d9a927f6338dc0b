#include "models/lens.h"

#include "base/memory.h"
#include "base/random.h"
#include "models/tuning.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    SAMPLE_ROWS = 512,
    SIGNAL_WIDTH = 48, /* the fewest columns of a signal */
    SIGNAL_SPREAD = 8, /* and how many times its typical column the largest may be */
    OWN_SLOTS = PA_LENS_MAX_SLOTS / 2
};

static bool is_crowded(const pa_lens *lens) { return lens->terms > lens->slots; }

static size_t term_of(size_t column) { return column % PA_LENS_MAX_TERMS; }

pullarm_status pa_lens_init(pa_lens *lens, size_t width) {
    *lens = (pa_lens){.width = width,
                      .terms = PA_MIN(width, PA_LENS_MAX_TERMS),
                      .slots = PA_MIN(width, PA_LENS_MAX_SLOTS)};
    PA_TRY(PA_ALLOC(lens->columns, lens->terms));
    PA_TRY(PA_ALLOC(lens->centred, lens->terms));
    return PA_ALLOC(lens->dense, lens->slots);
}

void pa_lens_free(pa_lens *lens) {
    PA_FREE_ALL(lens->columns, lens->centred, lens->dense);
    pa_rows_free(&lens->seen);
}

/* The non-zero values of some rows, column by column. */
typedef struct sample {
    size_t rows;
    size_t *starts; /* [terms + 1] */
    float *values;
    float *room; /* [terms] */
} sample;

static size_t uses(const sample *s, size_t term) { return s->starts[term + 1] - s->starts[term]; }

static pullarm_status take_sample(const pa_rows *rows, size_t count, size_t terms, sample *s) {
    s->rows = PA_MIN(count, SAMPLE_ROWS);
    PA_TRY(PA_ALLOC(s->room, terms));
    PA_TRY(PA_ALLOC(s->starts, terms + 2));
    for (size_t r = 0; r < s->rows; r++) {
        const pa_vector x = pa_rows_at(rows, r * count / s->rows);
        for (size_t i = 0; i < x.count; i++)
            s->starts[term_of(x.columns[i]) + 2]++;
    }
    for (size_t term = 2; term < terms + 2; term++)
        s->starts[term] += s->starts[term - 1];
    PA_TRY(PA_ALLOC(s->values, s->starts[terms + 1]));
    for (size_t r = 0; r < s->rows; r++) {
        const pa_vector x = pa_rows_at(rows, r * count / s->rows);
        for (size_t i = 0; i < x.count; i++)
            s->values[s->starts[term_of(x.columns[i]) + 1]++] = x.values[i];
    }
    return PULLARM_OK;
}

/* The value that sorting would put at `rank` (Hoare's selection). Reorders the values. */
static float select_rank(float *values, size_t count, size_t rank) {
    const ptrdiff_t target = (ptrdiff_t)rank;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const float pivot = values[target];
        ptrdiff_t i = low;
        ptrdiff_t j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                const float swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < target ? i : low;
        high = i > target ? j : high;
    }
    return values[rank];
}

/* Writes a column's values, and its zeros too if `whole`. Returns how many. */
static size_t list_values(const sample *s, size_t term, bool whole, float values[SAMPLE_ROWS]) {
    const size_t count = PA_MIN(uses(s, term), s->rows);
    memcpy(values, s->values + s->starts[term], count * sizeof *values);
    if (whole)
        memset(values + count, 0, (s->rows - count) * sizeof *values);
    return whole ? s->rows : count;
}

/* The median, or 0 for a column that is mostly zeros. */
static float centre_of(const sample *s, size_t term) {
    float values[SAMPLE_ROWS] = {0};
    if (2 * uses(s, term) <= s->rows)
        return 0;
    return select_rank(values, list_values(s, term, true, values), s->rows / 2);
}

/* The upper quartile of the departures that are not 0. */
static float scale_of(const sample *s, size_t term, float centre) {
    float values[SAMPLE_ROWS];
    const size_t count = list_values(s, term, centre != 0, values);
    size_t departures = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != centre)
            values[departures++] = fminf(fabsf(values[i] - centre), FLT_MAX);
    return departures ? select_rank(values, departures, departures * 3 / 4) : 0;
}

static bool is_signal(const pa_lens *lens, const sample *s) {
    size_t varied = 0;
    float largest = 0;
    for (size_t term = 0; term < lens->terms; term++) {
        const pa_lens_column *column = &lens->columns[term];
        largest = fmaxf(largest, fmaxf(column->scale, fabsf(column->centre)));
        if (column->scale > 0)
            s->room[varied++] = column->scale;
    }
    return varied >= SIGNAL_WIDTH &&
           largest / SIGNAL_SPREAD <= select_rank(s->room, varied, varied / 2);
}

/* Inverse document frequency, where there is a vocabulary: many columns, most of them rare. */
static void weigh_signal(pa_lens *lens, const sample *s) {
    const bool words = is_crowded(lens) && 8 * s->starts[lens->terms] < lens->terms * s->rows;
    for (size_t term = 0; term < lens->terms; term++) {
        const double rarity = (double)(s->rows + 2) / (double)(PA_MIN(uses(s, term), s->rows) + 1);
        lens->columns[term] = (pa_lens_column){0, words ? (float)(1 / log(rarity)) : 1, 0};
    }
}

static void assign_slots(pa_lens *lens, const sample *s) {
    float fewest = 0; /* a column needs more uses than this for a slot of its own */
    if (is_crowded(lens)) {
        for (size_t term = 0; term < lens->terms; term++)
            s->room[term] = (float)uses(s, term);
        fewest = select_rank(s->room, lens->terms, lens->terms - OWN_SLOTS - 1);
    }
    uint32_t owned = 0;
    for (size_t term = 0; term < lens->terms; term++)
        if (!is_crowded(lens) || (float)uses(s, term) > fewest)
            lens->columns[term].slot = owned++;
    const size_t shared = lens->slots - owned;
    for (size_t term = 0; shared && term < lens->terms; term++)
        if ((float)uses(s, term) <= fewest)
            lens->columns[term].slot = owned + (uint32_t)(pa_mix(term) % shared);
}

static void measure_all(pa_lens *lens, const sample *s) {
    for (size_t term = 0; term < lens->terms; term++) {
        const float centre = lens->width == lens->terms ? centre_of(s, term) : 0;
        lens->columns[term] = (pa_lens_column){centre, scale_of(s, term, centre), 0};
    }
    lens->signal = is_signal(lens, s);
    if (lens->signal)
        weigh_signal(lens, s);
    lens->rooted = lens->signal;
    for (size_t i = 0; i < s->starts[lens->terms]; i++)
        lens->rooted &= s->values[i] > 0;
}

/* Of a signal's row, before it is brought to 1. */
static double typical_length(const pa_lens *lens, const sample *s) {
    double squares = 0;
    for (size_t term = 0; term < lens->terms; term++)
        for (const float *x = s->values + s->starts[term]; x < s->values + s->starts[term + 1]; x++)
            squares += (lens->rooted ? *x : (double)*x * *x) / pow(lens->columns[term].scale, 2);
    return sqrt(squares / (double)s->rows);
}

static void measure_newcomers(pa_lens *lens, const sample *s) {
    for (size_t term = 0; term < lens->terms; term++) {
        pa_lens_column *column = &lens->columns[term];
        if (column->scale == 0)
            column->scale = scale_of(s, term, column->centre);
    }
}

static void list_centred(pa_lens *lens) {
    lens->centred_count = 0;
    for (uint32_t term = 0; term < lens->terms; term++)
        if (lens->columns[term].centre != 0)
            lens->centred[lens->centred_count++] = term;
}

static void fit_sample(pa_lens *lens, const sample *s, bool settled) {
    (settled ? measure_newcomers : measure_all)(lens, s);
    lens->length = lens->signal ? typical_length(lens, s) : 1;
    assign_slots(lens, s);
    list_centred(lens);
}

pullarm_status pa_lens_fit(pa_lens *lens, const pa_rows *rows, bool settled) {
    sample s = {0};
    const pullarm_status status = take_sample(rows, rows->count, lens->terms, &s);
    if (!status)
        fit_sample(lens, &s, settled);
    PA_FREE_ALL(s.starts, s.values, s.room);
    return status;
}

void pa_lens_transfer(pa_lens *lens, pa_store *store) {
    pa_store_flag(store, &lens->signal);
    pa_store_flag(store, &lens->rooted);
    PA_STORE(store, lens->length);
    PA_STORE_ARRAY(store, lens->columns, lens->terms);
    for (size_t term = 0; term < lens->terms; term++)
        pa_store_check(store, lens->columns[term].slot < lens->slots);
    if (store->loading)
        list_centred(lens);
}

double pa_lens_slope(const pa_lens *lens, size_t term) {
    const double scale = lens->columns[term].scale * lens->length;
    return scale > 0 ? 1 / scale : 0;
}

pa_sieve pa_lens_sieve(const pa_lens *lens, size_t first, pa_sieve_column *columns) {
    for (size_t term = first; term < lens->terms; term++) {
        const double slope = pa_lens_slope(lens, term);
        const double scale = slope > 0 ? fmax(FLT_MIN, fmin(slope, FLT_MAX)) : 1;
        columns[term - first] =
            (pa_sieve_column){lens->columns[term].centre, .scale = (float)scale};
    }
    return (pa_sieve){columns, lens->signal ? PA_SIEVE_LIMIT : (float)pa_tuned.knee, lens->rooted};
}

double pa_lens_squares(const pa_lens *lens, pa_vector x) {
    double squares = 0;
    for (size_t i = 0; i < x.count; i++) {
        const double value = x.values[i];
        const double slope = pa_lens_slope(lens, term_of(pa_vector_column(x, i)));
        squares += (lens->rooted ? fabs(value) : value * value) * slope * slope;
    }
    return squares;
}

static float table_value(const pa_lens_column *column, double value) {
    const double departure = value - column->centre;
    if (column->scale == 0)
        return (float)((departure > 0) - (departure < 0));
    const double size = fabs(departure) / column->scale;
    const double knee = pa_tuned.knee;
    return (float)copysign(size <= knee ? size : knee + log(size - knee + 1), departure);
}

/* With every column at hand there are none to merge, and the usual case vectorises. */
static size_t look_at_full_table(const pa_lens *lens, pa_vector x, float *restrict values,
                                 uint32_t *terms) {
    for (size_t j = 0; j < x.count; j++)
        values[j] =
            (float)(((double)x.values[j] - lens->columns[j].centre) / lens->columns[j].scale);
    const float knee = (float)pa_tuned.knee;
    for (size_t j = 0; j < x.count; j++)
        if (!(fabsf(values[j]) < knee))
            values[j] = table_value(&lens->columns[j], x.values[j]);
    return pa_vector_compress((pa_vector){x.count, values, NULL}, values, terms).count;
}

/* Walks x and the centred columns together: a centred column departs where x leaves it out. */
static size_t look_at_table(const pa_lens *lens, pa_vector x, float *values, uint32_t *terms) {
    if (x.count == lens->width && lens->width == lens->terms)
        return look_at_full_table(lens, x, values, terms);
    size_t count = 0;
    for (size_t i = 0, c = 0; i < x.count || c < lens->centred_count;) {
        const size_t own = i < x.count ? pa_vector_column(x, i) : SIZE_MAX;
        const size_t centred = c < lens->centred_count ? lens->centred[c] : SIZE_MAX;
        terms[count] = (uint32_t)term_of(PA_MIN(own, centred));
        values[count] = table_value(&lens->columns[terms[count]], own <= centred ? x.values[i] : 0);
        i += own <= centred;
        c += centred <= own;
        count += values[count] != 0;
    }
    return count;
}

static size_t look_at_signal(const pa_lens *lens, pa_vector x, float *values, uint32_t *terms) {
    const size_t count = pa_vector_compress(x, values, terms).count;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        terms[i] = (uint32_t)term_of(terms[i]);
        if (lens->rooted)
            values[i] = copysignf(sqrtf(fabsf(values[i])), values[i]);
        const double value = (double)values[i] / lens->columns[terms[i]].scale;
        squares += value * value;
    }
    const double factor = count ? 1 / sqrt(squares) : 0;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(factor * values[i] / lens->columns[terms[i]].scale);
    return count;
}

pullarm_status pa_lens_look(pa_lens *lens, pa_vector x, pa_features *features) {
    PA_TRY(pa_rows_reserve(&lens->seen, x.count + lens->centred_count));
    float *values = lens->seen.values;
    uint32_t *terms = lens->seen.columns;
    const size_t count = (lens->signal ? look_at_signal : look_at_table)(lens, x, values, terms);
    memset(lens->dense, 0, lens->slots * sizeof *lens->dense);
    for (size_t i = 0; i < count; i++) { /* random signs keep collisions from adding up */
        const bool negated = is_crowded(lens) && pa_mix(terms[i]) >> 63;
        lens->dense[lens->columns[terms[i]].slot] += negated ? -values[i] : values[i];
    }
    *features = (pa_features){{count, values, terms}, lens->dense};
    return PULLARM_OK;
}
