/* The method of the Four Russians (Arlazarov, Dinic, Kronrod and Faradzev 1970). Four rows of B
 * have only 16 sums, so they go in a table, and a row of A then costs one addition for four terms.
 */
#include "kernels/selection.h"

#include "kernels/isa/simd.h"

/* A word holds 32 of A's entries. Their tables for a panel take at most 16 KB of cache. */
enum { WORD = 32, GROUP = 4, MOST_VECTORS = VF_LANES > 8 ? 2 : 4, ROW_BLOCK = 256 };
enum { PANEL_COLUMNS = MOST_VECTORS * VF_LANES };

typedef vf table[1 << GROUP][MOST_VECTORS];

/* A block of rows, and one word's worth of the depth. */
typedef struct slab {
    size_t row, rows, k, count;
    uint32_t words[ROW_BLOCK];
} slab;

static void read_words(const pa_product *p, slab *restrict s) {
    const float *a = p->a + s->row * p->a_stride + s->k * p->a_step;
    memset(s->words, 0, s->rows * sizeof *s->words);
    if (p->a_step == 1) {
        for (size_t row = 0; row < s->rows; row++)
            for (size_t k = 0; k < s->count; k += VF_LANES)
                s->words[row] |= vf_positive_bits(vf_load(a + row * p->a_stride + k)) << k;
    } else {
        for (size_t k = 0; k < s->count; k++)
            for (size_t row = 0; row < s->rows; row++)
                s->words[row] |= a[k * p->a_step + row] > 0 ? UINT32_C(1) << k : 0;
    }
}

PA_INLINE void fill_table(const pa_product *p, const float *scales, size_t k, size_t column,
                          size_t vectors, table sums) {
    for (size_t v = 0; v < vectors; v++) {
        vf subsets[1 << GROUP];
        subsets[0] = vf_all(0);
        PA_UNROLLED for (size_t bit = 0; bit < GROUP; bit++) {
            vf term = vf_all(0);
            if (k + bit < p->depth)
                term = vf_all(scales[k + bit]) *
                       vf_load(p->b + (k + bit) * p->b_stride + column + v * VF_LANES);
            const size_t known = 1U << bit;
            PA_UNROLLED for (size_t i = 0; i < known; i++) {
                subsets[known + i] = subsets[i] + term;
            }
        }
        PA_UNROLLED for (size_t i = 0; i < 1 << GROUP; i++) { sums[i][v] = subsets[i]; }
    }
}

PA_INLINE void look_up(table *tables, size_t groups, uint32_t word, size_t vectors, vf *sums) {
    PA_UNROLLED for (size_t g = 0; g < groups; g++, word >>= GROUP) {
        PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[v] += tables[g][word % (1 << GROUP)][v];
        }
    }
}

PA_INLINE void add_panel(const pa_product *p, const float *row_scales, const float *depth_scales,
                         const slab *s, size_t column, size_t vectors) {
    table tables[WORD / GROUP];
    const size_t groups = (s->count + GROUP - 1) / GROUP;
    for (size_t g = 0; g < groups; g++)
        fill_table(p, depth_scales, s->k + g * GROUP, column, vectors, tables[g]);
    const bool first = s->k == 0;
    const bool last = s->k + s->count == p->depth;
    for (size_t row = 0; row < s->rows; row++) {
        const size_t at = (s->row + row) * p->c_stride + column;
        vf sums[MOST_VECTORS];
        PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[v] = first ? vf_all(0) : vf_load(p->c + at + v * VF_LANES);
        }
        if (groups == WORD / GROUP)
            look_up(tables, WORD / GROUP, s->words[row], vectors, sums);
        else
            look_up(tables, groups, s->words[row], vectors, sums);
        PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
            vf sum = sums[v];
            if (last)
                sum *= vf_all(row_scales[s->row + row]);
            if (last && p->gate)
                sum = vf_if_positive(vf_load(p->gate + at + v * VF_LANES), sum,
                                     sum * vf_all(p->leak));
            vf_store(p->c + at + v * VF_LANES, sum);
        }
    }
}

static void selection_product(const pa_product *given, const float *row_scales,
                              const float *depth_scales) {
    const pa_product p = *given; /* a copy, which the stores to C cannot alias */
    slab s;
    for (s.row = 0; s.row < p.rows; s.row += ROW_BLOCK) {
        s.rows = p.rows - s.row < ROW_BLOCK ? p.rows - s.row : ROW_BLOCK;
        for (s.k = 0; s.k < p.depth; s.k += WORD) {
            s.count = p.depth - s.k < WORD ? p.depth - s.k : WORD;
            read_words(&p, &s);
            size_t column = 0;
            for (; column + PANEL_COLUMNS < p.columns + VF_LANES; column += PANEL_COLUMNS)
                add_panel(&p, row_scales, depth_scales, &s, column, MOST_VECTORS);
            for (; column < p.columns; column += VF_LANES)
                add_panel(&p, row_scales, depth_scales, &s, column, 1);
        }
    }
}

PA_KERNEL_TABLE(selection) = {selection_product};
