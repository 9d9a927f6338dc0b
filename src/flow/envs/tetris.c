/* Tetrominoes dropped straight down onto a board whose rows are never cleared. The state is the
 * board, top row first. A piece's four cells share a label: 100 times its number, plus a count. */
#include "flow/envs/leaf.h"

#include <string.h>

enum { PIECES = 7, TURNS = 4, CELLS = 4, MAX_SIDE = 64, LABELS_PER_PIECE = 100 };

static const char piece_names[] = "IJLOSTZ";
static const char *const drawings[PIECES] = {"#/#/#/#", ".#/.#/##", "#./#./##", "##/##",
                                             ".##/##.", "###/.#.",  "##./.##"};

/* A piece at one rotation. */
typedef struct figure {
    int piece, degrees, width, height;
    unsigned bits;  /* bit 4 * row + column for each cell */
    int low[CELLS]; /* the last row that it fills in each of its columns */
} figure;

typedef struct drop {
    const figure *figure;
    int column;
} drop;

typedef struct tetris {
    int width, height;
    bool early_eos;
    figure figures[PIECES][TURNS];
    drop drops[PIECES * TURNS * MAX_SIDE];
    size_t drop_count;
} tetris;

/* A piece as it lies on the board. */
typedef struct placed {
    double label;
    const figure *figure; /* NULL if the cells make none */
    int row, column;
} placed;

static void add_cell(figure *f, int row, int column) {
    f->bits |= 1U << (CELLS * row + column);
    f->width = PA_MAX(f->width, column + 1);
    f->height = PA_MAX(f->height, row + 1);
    f->low[column] = PA_MAX(f->low[column], row);
}

static void draw_figures(int piece, figure turns[TURNS]) {
    for (int turn = 0; turn < TURNS; turn++)
        turns[turn] = (figure){.piece = piece + 1, .degrees = 90 * turn};
    int row = 0;
    int column = 0;
    for (const char *at = drawings[piece]; *at; at++) {
        if (*at == '#')
            add_cell(&turns[0], row, column);
        row += *at == '/';
        column = *at == '/' ? 0 : column + 1;
    }
    for (int turn = 1; turn < TURNS; turn++) /* counter-clockwise */
        for (int bit = 0; bit < CELLS * CELLS; bit++)
            if (turns[turn - 1].bits >> bit & 1)
                add_cell(&turns[turn], turns[turn - 1].width - 1 - bit % CELLS, bit / CELLS);
}

/* The first drop of this outline in this column, or drop_count if there is none. */
static size_t find_drop(const tetris *t, unsigned bits, int column) {
    size_t d = 0;
    while (d < t->drop_count && (t->drops[d].figure->bits != bits || t->drops[d].column != column))
        d++;
    return d;
}

static pullarm_status add_piece(tetris *t, const figure turns[TURNS],
                                const pullarm_value *options) {
    const pullarm_value *rotations = pa_member(options, "rotations");
    bool seen[TURNS] = {false};
    for (size_t r = 0; r < rotations->count; r++) {
        const double degrees = pullarm_value_real(rotations->items[r]);
        const int turn = (int)(degrees / 90);
        if (degrees != 90 * turn || seen[turn])
            return PA_INVALID("rotations has %g; it takes 0, 90, 180 and 270, once each", degrees);
        seen[turn] = true;
        if (find_drop(t, turns[turn].bits, 0) < t->drop_count &&
            !pa_get_bool(options, "allow_redundant_rotations"))
            continue;
        for (int column = 0; column + turns[turn].width <= t->width; column++)
            t->drops[t->drop_count++] = (drop){&turns[turn], column};
    }
    return PULLARM_OK;
}

static pullarm_status list_drops(tetris *t, const pullarm_value *options) {
    const pullarm_value *pieces = pa_member(options, "pieces");
    bool seen[PIECES] = {false};
    for (size_t i = 0; i < pieces->count; i++) {
        const char *name = pieces->items[i]->text ? pieces->items[i]->text : "";
        const char *found = strlen(name) == 1 ? strchr(piece_names, *name) : NULL;
        if (!found || seen[found - piece_names])
            return PA_INVALID("pieces has '%.80s'; it takes I, J, L, O, S, T and Z, once each",
                              name);
        seen[found - piece_names] = true;
        PA_TRY(add_piece(t, t->figures[found - piece_names], options));
    }
    return t->drop_count ? PULLARM_OK
                         : PA_INVALID("no piece fits a board that is %d wide", t->width);
}

static size_t cell_count(const tetris *t) { return (size_t)t->width * (size_t)t->height; }

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    tetris *t = data;
    t->width = (int)pa_get_integer(options, "width");
    t->height = (int)pa_get_integer(options, "height");
    t->early_eos = pa_get_bool(options, "allow_eos_before_full");
    for (int piece = 0; piece < PIECES; piece++)
        draw_figures(piece, t->figures[piece]);
    PA_TRY(list_drops(t, options));

    shape->state_dim = shape->policy_input_dim = shape->proxy_dim = cell_count(t);
    shape->action_dim = 3;
    shape->action_count = t->drop_count + 1;
    shape->max_traj_length = cell_count(t) / CELLS + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    double *action = shape->action_space;
    for (size_t d = 0; d < t->drop_count; d++) {
        *action++ = t->drops[d].figure->piece;
        *action++ = t->drops[d].figure->degrees;
        *action++ = t->drops[d].column;
        shape->redundant[d] = find_drop(t, t->drops[d].figure->bits, t->drops[d].column) < d;
    }
    action[0] = action[1] = action[2] = -1;
    return PULLARM_OK;
}

/* Each column's first filled row, or the height. */
static void find_tops(const tetris *t, const double *board, int *tops) {
    for (int column = 0; column < t->width; column++) {
        int row = 0;
        while (row < t->height && board[row * t->width + column] == 0)
            row++;
        tops[column] = row;
    }
}

/* Where the figure's top row comes to rest: negative if it would stick out. */
static int landing_row(const drop *d, const int *tops) {
    int row = MAX_SIDE;
    for (int j = 0; j < d->figure->width; j++)
        row = PA_MIN(row, tops[d->column + j] - 1 - d->figure->low[j]);
    return row;
}

static void paint(const tetris *t, double *board, const placed *p, double label) {
    for (unsigned bits = p->figure->bits; bits; bits &= bits - 1) {
        const int bit = __builtin_ctz(bits);
        board[(p->row + bit / CELLS) * t->width + p->column + bit % CELLS] = label;
    }
}

/* The piece that fills a cell. */
static placed piece_at(const tetris *t, const double *board, int row, int column) {
    placed p = {board[row * t->width + column], NULL, row, column};
    int rows[CELLS];
    int columns[CELLS];
    int found = 0;
    for (int r = PA_MAX(row - 3, 0); r < PA_MIN(row + CELLS, t->height); r++)
        for (int c = PA_MAX(column - 3, 0); c < PA_MIN(column + CELLS, t->width); c++) {
            if (board[r * t->width + c] != p.label)
                continue;
            if (found == CELLS)
                return p;
            rows[found] = r;
            columns[found++] = c;
            p.row = PA_MIN(p.row, r);
            p.column = PA_MIN(p.column, c);
        }
    unsigned bits = 0;
    for (int i = 0; i < found; i++)
        if (rows[i] - p.row < CELLS && columns[i] - p.column < CELLS)
            bits |= 1U << (CELLS * (rows[i] - p.row) + columns[i] - p.column);
    for (int i = 0; i < PIECES * TURNS && !p.figure; i++)
        if (t->figures[i / TURNS][i % TURNS].bits == bits)
            p.figure = &t->figures[i / TURNS][i % TURNS];
    return p;
}

/* The pieces with nothing above them, by ascending label, and the drop that put each there. */
static size_t find_uncovered(const tetris *t, const double *board, placed *pieces, size_t *drops) {
    int tops[MAX_SIDE] = {0};
    find_tops(t, board, tops);
    size_t count = 0;
    for (int column = 0; column < t->width; column++) {
        if (tops[column] == t->height)
            continue;
        const placed p = piece_at(t, board, tops[column], column);
        bool uncovered = p.figure && p.column == column;
        for (int c = column; uncovered && c < column + p.figure->width; c++)
            uncovered = board[tops[c] * t->width + c] == p.label;
        const size_t d = uncovered ? find_drop(t, p.figure->bits, column) : t->drop_count;
        if (d == t->drop_count)
            continue;
        size_t at = count++;
        for (; at > 0 && pieces[at - 1].label > p.label; at--) {
            pieces[at] = pieces[at - 1];
            drops[at] = drops[at - 1];
        }
        pieces[at] = p;
        drops[at] = d;
    }
    return count;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    const tetris *t = data;
    if (backward) {
        placed pieces[MAX_SIDE];
        size_t drops[MAX_SIDE];
        for (size_t i = find_uncovered(t, state, pieces, drops); i-- > 0;)
            mask[drops[i]] = false;
        return PULLARM_OK;
    }
    int tops[MAX_SIDE];
    find_tops(t, state, tops);
    bool full = true;
    for (size_t d = 0; d < t->drop_count; d++) {
        mask[d] = landing_row(&t->drops[d], tops) < 0;
        full &= mask[d];
    }
    mask[t->drop_count] = !full && !t->early_eos;
    return PULLARM_OK;
}

/* Once a piece's hundred labels are used up, further ones follow the last piece's. */
static double next_label(const tetris *t, const double *board, int piece) {
    const double first = LABELS_PER_PIECE * piece;
    double next = first;
    double spare = LABELS_PER_PIECE * (PIECES + 1);
    for (size_t i = 0; i < cell_count(t); i++) {
        if (board[i] >= next && board[i] < first + LABELS_PER_PIECE)
            next = board[i] + 1;
        spare = PA_MAX(spare, board[i] + 1);
    }
    return next < first + LABELS_PER_PIECE ? next : spare;
}

static bool lift(const tetris *t, double *board, const drop *d) {
    placed pieces[MAX_SIDE];
    size_t drops[MAX_SIDE];
    for (size_t i = find_uncovered(t, board, pieces, drops); i-- > 0;)
        if (pieces[i].figure->bits == d->figure->bits && pieces[i].column == d->column) {
            paint(t, board, &pieces[i], 0);
            return true;
        }
    return false;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    const tetris *t = data;
    const drop *d = &t->drops[move->index];
    if (move->backward) {
        *valid = lift(t, state, d);
        return PULLARM_OK;
    }
    int tops[MAX_SIDE];
    find_tops(t, state, tops);
    const placed p = {0, d->figure, landing_row(d, tops), d->column};
    *valid = p.row >= 0;
    if (*valid)
        paint(t, state, &p, next_label(t, state, d->figure->piece));
    return PULLARM_OK;
}

static pullarm_status list_parents(void *data, const double *state, double *parents,
                                   size_t *indices, size_t *count) {
    const tetris *t = data;
    placed pieces[MAX_SIDE];
    *count = find_uncovered(t, state, pieces, indices);
    for (size_t i = 0; i < *count; i++, parents += cell_count(t)) {
        memcpy(parents, state, cell_count(t) * sizeof *state);
        paint(t, parents, &pieces[i], 0);
    }
    return PULLARM_OK;
}

/* Labels tell the order of the drops, which is no part of the object. Count in reading order. */
static void canonicalize(void *data, double *state) {
    const tetris *t = data;
    for (size_t i = 0; i < cell_count(t); i++)
        state[i] = 0 - state[i];
    for (int i = 0; i < t->width * t->height; i++) {
        const placed p =
            state[i] < 0 ? piece_at(t, state, i / t->width, i % t->width) : (placed){0};
        if (p.figure)
            paint(t, state, &p, next_label(t, state, p.figure->piece));
    }
}

static pullarm_status validate(void *data, const double *state) {
    const tetris *t = data;
    PA_TRY(pa_leaf_check_whole(state, cell_count(t), INT16_MAX));
    for (int i = 0; i < t->width * t->height; i++) {
        if (state[i] == 0)
            continue;
        const placed p = piece_at(t, state, i / t->width, i % t->width);
        const int piece = (int)state[i] / LABELS_PER_PIECE;
        if (!p.figure || (piece != p.figure->piece && piece <= PIECES))
            return PA_INVALID("the cells labelled %.0f, from row %d and column %d, do not make the "
                              "piece that the label names (100 is I, up to 700 for Z)",
                              state[i], i / t->width, i % t->width);
    }
    return PULLARM_OK;
}

static pullarm_status filled_cells(void *data, const double *state, double *cells) {
    for (size_t i = 0; i < cell_count(data); i++)
        cells[i] = state[i] != 0;
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    const tetris *t = data;
    double largest = 0;
    for (size_t i = 0; i < cell_count(t); i++)
        largest = PA_MAX(largest, state[i]);
    char widest[8];
    const int digits = (int)pa_format(widest, sizeof widest, "%d", (int)largest);
    for (int i = 0; i < t->width * t->height; i++)
        pa_text_printf(&text->text, "%s%*d",
                       i == 0         ? "["
                       : i % t->width ? " "
                                      : "]\n[",
                       digits, (int)state[i]);
    pullarm_flow_text_add(text, "]");
    return PULLARM_OK;
}

static pullarm_status read_text(void *data, const char *text, double *state) {
    const tetris *t = data;
    return pa_leaf_read_lists(text, (size_t)t->height, (size_t)t->width, state);
}

static const pullarm_option options[] = {
    {"width", PULLARM_INTEGER, "10", "[1, 64]", "Columns of the board."},
    {"height", PULLARM_INTEGER, "20", "[1, 64]", "Rows of the board."},
    {"pieces", PULLARM_LIST, "[I, J, L, O, S, T, Z]", NULL, "The pieces in play."},
    {"rotations", PULLARM_LIST, "[0, 90, 180, 270]", "[0, 270]",
     "The rotations in play, in degrees counter-clockwise."},
    {"allow_redundant_rotations", PULLARM_BOOL, "false", NULL,
     "Keep the actions whose rotation repeats an earlier outline."},
    {"allow_eos_before_full", PULLARM_BOOL, "false", NULL, "Allow EOS while a piece still fits."},
    {0},
};

const pa_env_type pa_tetris_env = {
    {"Tetris", "Tetrominoes dropped onto a board.", options, NULL},
    .rules = {.data_size = sizeof(tetris),
              .init = init,
              .mask = fill_mask,
              .step = step,
              .validate = validate,
              .policy_input = filled_cells,
              .proxy = filled_cells,
              .write = write_text,
              .read = read_text,
              .parents = list_parents,
              .canonicalize = canonicalize},
};
