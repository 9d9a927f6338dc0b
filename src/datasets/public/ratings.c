#include "datasets/public/ratings.h"

#include "formats/csv/csv.h"
#include "table/vocabulary.h"

enum { USER, MOVIE, TIME, FIELDS, MAX_COLUMNS = 64, MAX_ID = (1 << 26) - 1 };

static const char *const field_names[FIELDS] = {"userId", "movieId", "timestamp"};

typedef struct layout {
    size_t columns;
    size_t places[FIELDS];
} layout;

static pullarm_status read_header(pa_csv_record record, layout *form) {
    pa_cell cells[MAX_COLUMNS];
    form->columns = pa_csv_record_split(record, cells, MAX_COLUMNS);
    for (size_t field = 0; field < FIELDS; field++) {
        size_t found = 0;
        for (size_t place = 0; place < PA_MIN(form->columns, MAX_COLUMNS); place++)
            if (pa_names_alike(cells[place], pa_cell_of(field_names[field]))) {
                form->places[field] = place;
                found++;
            }
        if (found != 1)
            return PA_INVALID("the header names %s %zu times; it must name userId, movieId and "
                              "timestamp once each",
                              field_names[field], found);
    }
    return PULLARM_OK;
}

static inline pullarm_status read_field(pa_cell cell, size_t field, uint32_t *out) {
    const uint32_t limit = field == TIME ? UINT32_MAX : MAX_ID;
    uint64_t value = 0;
    bool whole = cell.length > 0 && cell.length <= 10;
    for (size_t i = 0; i < cell.length; i++) {
        whole &= pa_is_digit(cell.text[i]);
        value = value * 10 + (uint8_t)(cell.text[i] - '0');
    }
    *out = (uint32_t)value;
    if (!whole || value > limit)
        return PA_INVALID("%s is '%.*s'; it must be a whole number from 0 to %u",
                          field_names[field], PA_SHOW(cell), limit);
    return PULLARM_OK;
}

static pullarm_status add_rating(pa_ratings *ratings, pa_csv_record record, const layout *form) {
    pa_cell cells[MAX_COLUMNS];
    const size_t count = pa_csv_record_split(record, cells, MAX_COLUMNS);
    if (count != form->columns)
        return PA_INVALID("%zu values, where a row has %zu", count, form->columns);
    pa_rating rating;
    PA_TRY(read_field(cells[form->places[USER]], USER, &rating.user));
    PA_TRY(read_field(cells[form->places[MOVIE]], MOVIE, &rating.movie));
    PA_TRY(read_field(cells[form->places[TIME]], TIME, &rating.time));
    if (ratings->count % PA_RATING_BLOCK == 0) {
        const size_t block = ratings->count / PA_RATING_BLOCK;
        PA_TRY(PA_RESERVE(ratings->blocks, ratings->block_capacity, block + 1));
        PA_TRY(PA_ALLOC(ratings->blocks[block], PA_RATING_BLOCK));
    }
    *pa_rating_at(ratings, ratings->count++) = rating;
    ratings->users = PA_MAX(ratings->users, rating.user + 1);
    ratings->movies = PA_MAX(ratings->movies, rating.movie + 1);
    return PULLARM_OK;
}

/* A first line that starts with a digit is no header: the columns are then in the usual order. */
static bool is_header(pa_csv_record record) {
    pa_cell first;
    pa_csv_record_split(record, &first, 1);
    return first.length == 0 || !pa_is_digit(first.text[0]);
}

static pullarm_status read_records(pa_ratings *ratings, pa_csv *csv,
                                   const pullarm_observer *observer) {
    layout form = {4, {[USER] = 0, [MOVIE] = 1, [TIME] = 3}};
    PA_TRY(pa_csv_guess_separator(csv));
    for (bool first = true;; first = false) {
        pa_csv_record record;
        PA_TRY(pa_csv_next(csv, &record));
        if (!record.text)
            return PULLARM_OK;
        PA_TRY(pa_lines_blame(csv->lines, first && is_header(record)
                                              ? read_header(record, &form)
                                              : add_rating(ratings, record, &form)));
        if (record.line % PA_RATING_BLOCK == 0)
            PA_TRY(pa_progress(observer, "reading ratings", ratings->count, 0));
    }
}

pullarm_status pa_ratings_read(pa_ratings *ratings, pa_source *source,
                               const pullarm_observer *observer) {
    pa_lines lines = {.source = source};
    pa_csv csv = {.lines = &lines, .quote = '"'};
    const pullarm_status status = read_records(ratings, &csv, observer);
    pa_csv_free(&csv);
    pa_lines_free(&lines);
    return status;
}

void pa_ratings_free(pa_ratings *ratings) {
    pa_free_all((void **)ratings->blocks, ratings->block_capacity);
    free(ratings->blocks);
    *ratings = (pa_ratings){0};
}
