#include "offline/logs/table_keys.h"

#include "base/random.h"
#include "table/profile.h"

#include <math.h>

/* A column called `user` with fewer values holds kinds of user. */
enum { FEWEST_USERS = 20 };

/* 0 if the column or the value is missing. */
static uint64_t hash_in(const pa_keys *self, const pa_record_batch *batch, size_t row,
                        pa_role role) {
    const size_t column = self->roles->columns[role];
    pa_datum value;
    if (column == PA_UNKNOWN)
        return 0;
    pa_array_at(&batch->arrays[column], row, &value);
    if (pa_missing_value(&self->table->missing, &value) || value.kind >= PA_LIST)
        return 0;
    const uint64_t meaning = pa_category_key(&value);
    return meaning ? meaning : pa_hash(value.text.text, value.text.length, 0) | 1;
}

/* NaN unless it is a whole number that a slot could have. */
static double position_in(const pa_keys *self, const pa_record_batch *batch, size_t row) {
    pa_datum value;
    pa_array_at(&batch->arrays[self->roles->columns[PA_ROLE_POSITION]], row, &value);
    double number = value.kind == PA_NUMBER ? value.number : NAN;
    if (value.kind == PA_STRING && !pa_parse_real(value.text.text, value.text.length, &number))
        return NAN;
    return number >= 0 && number <= PA_MAX_SLOTS && number == floor(number) ? number : NAN;
}

/* Pages may be numbered afresh for each unit. */
static uint64_t page_in(const pa_keys *self, const pa_record_batch *batch, size_t row,
                        uint64_t unit) {
    const uint64_t page = hash_in(self, batch, row, PA_ROLE_PAGE);
    return page ? pa_mix(page + pa_mix(unit)) | 1 : 0;
}

/* What the first rows show of the three columns. */
typedef struct key_facts {
    size_t rows;
    pa_vocabulary pages, units;    /* as sets of hashes */
    size_t runs, run, longest_run; /* of rows with one page and different arms */
    uint64_t page, actions[PA_MAX_SLOTS];
    bool unfit; /* a position is no slot's */
    double least, most, position;
    size_t filled[PA_MAX_SLOTS + 1]; /* rows, by position */
    size_t steps, restarts;          /* to the next position, and to the least */
} key_facts;

static pullarm_status note_page(key_facts *facts, uint64_t page, uint64_t action) {
    bool repeats = false;
    for (size_t i = 0; i < facts->run; i++)
        repeats |= facts->actions[i] == action;
    facts->runs += page != facts->page;
    facts->run = page != facts->page || repeats || facts->run == PA_MAX_SLOTS ? 0 : facts->run;
    facts->actions[facts->run++] = action;
    facts->longest_run = PA_MAX(facts->longest_run, facts->run);
    facts->page = page;
    return pa_vocabulary_add_key(&facts->pages, page, 0);
}

static void note_position(key_facts *facts, double position) {
    facts->unfit |= isnan(position);
    facts->least = fmin(facts->least, position);
    facts->most = fmax(facts->most, position);
    facts->steps += position == facts->position + 1;
    facts->restarts += position == facts->least;
    facts->position = position;
    facts->filled[isnan(position) ? 0 : (size_t)position]++;
}

static pullarm_status gather(const pa_keys *self, pa_table *table, size_t rows, key_facts *facts) {
    for (const pa_record_batch *batch; facts->rows < rows;) {
        PA_TRY(pa_table_next(table, &batch));
        if (!batch)
            break;
        for (size_t row = batch->begin; row < batch->end && facts->rows < rows;
             row++, facts->rows++) {
            const uint64_t unit = hash_in(self, batch, row, PA_ROLE_UNIT);
            const uint64_t page = page_in(self, batch, row, unit);
            if (unit && facts->units.slots_used < FEWEST_USERS)
                PA_TRY(pa_vocabulary_add_key(&facts->units, unit, 0));
            if (page)
                PA_TRY(note_page(facts, page, hash_in(self, batch, row, PA_ROLE_ACTION)));
            if (self->roles->columns[PA_ROLE_POSITION] != PA_UNKNOWN)
                note_position(facts, position_in(self, batch, row));
        }
    }
    return pa_table_rewind(table);
}

/* A column such as page_id may as well name a page of the site, which thousands of decisions share,
 * and a position may be a placement that the logger was given. */
static void decide(pa_roles *roles, const pa_table *table, const key_facts *facts) {
    size_t *columns = roles->columns;
    const double pages = (double)facts->pages.slots_used;
    const double each = (double)facts->rows / pages;
    const bool numbered =
        columns[PA_ROLE_POSITION] != PA_UNKNOWN && !facts->unfit && facts->most > facts->least;
    const bool cycles = 20 * (facts->steps + facts->restarts) >= 19 * facts->rows &&
                        3 * facts->steps >= facts->rows;
    /* Whole pages have as many rows at each position, in whatever order they come. */
    bool even = numbered && facts->rows >= (facts->most - facts->least > 1 ? 200 : 2000);
    for (size_t at = even ? (size_t)facts->least : 0; even && at < (size_t)facts->most; at++)
        even = facts->filled[at] == facts->filled[at + 1];
    const bool paged =
        roles->given[PA_ROLE_PAGE] ||
        (pages > 0 && (each <= (numbered ? 2 * (facts->most - facts->least + 1) : 2.5) ||
                       ((double)facts->runs <= 1.5 * pages && each <= PA_MAX_SLOTS)));
    if (!paged)
        columns[PA_ROLE_PAGE] = PA_UNKNOWN;
    const bool ranked =
        roles->given[PA_ROLE_POSITION] ||
        (numbered && (roles->open_bandit || cycles || even || (paged && each > 1.2)));
    if (numbered && !ranked)
        pa_notice(
            table->observer,
            "'%.60s' is taken as a feature; if rows are the slots of pages, pass `position=%.60s`",
            table->names[columns[PA_ROLE_POSITION]], table->names[columns[PA_ROLE_POSITION]]);
    if (!ranked)
        columns[PA_ROLE_POSITION] = PA_UNKNOWN;
    if (columns[PA_ROLE_UNIT] != PA_UNKNOWN && !roles->given[PA_ROLE_UNIT] &&
        facts->units.slots_used < FEWEST_USERS &&
        !pa_is_named_as_id(table->names[columns[PA_ROLE_UNIT]]))
        columns[PA_ROLE_UNIT] = PA_UNKNOWN;
}

pullarm_status pa_keys_settle(pa_keys *keys, pa_table *table, pa_roles *roles, size_t rows) {
    *keys = (pa_keys){table, roles, .slots = 1};
    const size_t *columns = roles->columns;
    if (columns[PA_ROLE_PAGE] == PA_UNKNOWN && columns[PA_ROLE_POSITION] == PA_UNKNOWN &&
        columns[PA_ROLE_UNIT] == PA_UNKNOWN)
        return PULLARM_OK;
    key_facts facts = {.least = INFINITY, .most = -INFINITY, .position = NAN};
    const pullarm_status status = gather(keys, table, rows, &facts);
    if (!status)
        decide(roles, table, &facts);
    pa_vocabulary_free(&facts.pages);
    pa_vocabulary_free(&facts.units);
    PA_TRY(status);
    keys->first_position = facts.least > 0;
    if (columns[PA_ROLE_POSITION] != PA_UNKNOWN)
        keys->slots = (size_t)fmin(fmax(facts.most - keys->first_position + 1, 1), PA_MAX_SLOTS);
    else if (columns[PA_ROLE_PAGE] != PA_UNKNOWN)
        keys->slots = PA_MAX(facts.longest_run, 1);
    for (pa_role role = PA_ROLE_PAGE; role <= PA_ROLE_UNIT; role++)
        if (columns[role] != PA_UNKNOWN)
            table->fields[columns[role]] = (pa_field){PA_USE_NAMES, .lent = true};
    return PULLARM_OK;
}

static pullarm_status read_position(const pa_keys *self, const pa_record_batch *batch, size_t row,
                                    size_t *position) {
    const size_t column = self->roles->columns[PA_ROLE_POSITION];
    const double number = position_in(self, batch, row) - self->first_position;
    if (number >= 0 && number < PA_MAX_SLOTS) {
        *position = (size_t)number;
        return PULLARM_OK;
    }
    pa_datum value;
    pa_array_at(&batch->arrays[column], row, &value);
    const pa_cell text = pa_datum_spelling(&value);
    return PA_INVALID(
        "column '%.80s' has '%.*s', where one of up to %d positions from %.0f is needed",
        self->table->names[column], PA_SHOW(text), PA_MAX_SLOTS, self->first_position);
}

/* A row that repeats one of the page at hand starts a copy of it. Without a column of pages, a page
 * is the rows that have the same features and go on to further positions and other arms. */
pullarm_status pa_keys_read(pa_keys *keys, const pa_record_batch *batch, size_t row,
                            pa_decision *decision) {
    const size_t *columns = keys->roles->columns;
    const bool positioned = columns[PA_ROLE_POSITION] != PA_UNKNOWN;
    const bool implied = columns[PA_ROLE_PAGE] == PA_UNKNOWN;
    size_t *position = &decision->slot.position;
    decision->unit = hash_in(keys, batch, row, PA_ROLE_UNIT);
    const uint64_t version = hash_in(keys, batch, row, PA_ROLE_VERSION);
    keys->learning |= version && keys->version && version != keys->version;
    keys->version = version ? version : keys->version;
    if (implied && !positioned)
        return PULLARM_OK;
    if (positioned)
        PA_TRY(read_position(keys, batch, row, position));
    decision->id = page_in(keys, batch, row, decision->unit);
    const double numbers[] = {decision->time + 0.0, decision->slot.reward + 0.0};
    const uint64_t id = implied
                            ? pa_vector_hash(decision->context.shared,
                                             decision->unit + pa_hash(numbers, sizeof *numbers, 0))
                            : decision->id;
    const uint64_t action = decision->slot.action;
    const uint64_t outcome = pa_hash(&numbers[1], sizeof *numbers, 0);
    bool continues = keys->count && keys->count < PA_MAX_SLOTS && id && id == keys->id;
    for (size_t i = 0; i < keys->count && continues; i++) {
        const bool again = keys->filled[i].action == action;
        continues = implied ? !again && keys->filled[i].position < *position
                            : !(again && (positioned ? keys->filled[i].position == *position
                                                     : keys->filled[i].outcome == outcome));
    }
    keys->count = continues ? keys->count : 0;
    *position = positioned ? *position : keys->count;
    keys->filled[keys->count].position = *position;
    keys->filled[keys->count].action = action;
    keys->filled[keys->count++].outcome = outcome;
    keys->id = id;
    decision->continues = continues;
    return PULLARM_OK;
}
