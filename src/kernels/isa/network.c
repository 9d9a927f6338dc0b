/* A product is cut into tiles of C that stay in registers while the whole depth goes by. Nothing is
 * packed: at a network's sizes a panel of B already sits in the first or second cache. */
#include "kernels/network.h"

#include "kernels/isa/simd.h"

/* A tile is up to 6 rows by a panel of 2 or 4 vectors, which fills three quarters of the registers.
 * Fewer rows need a wider one to keep enough independent sums in flight. */
enum { TILE_ROWS = 6, PANEL = VECTOR_REGISTERS / 8, WIDEST = 8 };

PA_INLINE void begin_row(const pa_product *p, size_t row, size_t column, size_t vectors, vf *sums) {
    const float *start = p->start ? p->start + row * p->start_stride + column : NULL;
    PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
        sums[v] = start ? vf_load(start + v * VF_LANES) : vf_all(0);
    }
}

PA_INLINE void end_row(const pa_product *p, size_t row, size_t column, size_t vectors,
                       const vf *sums) {
    const size_t at = row * p->c_stride + column;
    const vf leak = vf_all(p->leak);
    float *c = p->c + at;
    if (p->gate) {
        const float *gate = p->gate + at;
        PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
            vf_store(c + v * VF_LANES,
                     vf_if_positive(vf_load(gate + v * VF_LANES), sums[v], sums[v] * leak));
        }
    } else {
        PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
            vf_store(c + v * VF_LANES, vf_max(sums[v], sums[v] * leak));
        }
    }
}

PA_INLINE void tile(const pa_product *p, size_t row, size_t column, size_t rows, size_t vectors) {
    vf sums[TILE_ROWS][WIDEST];
    PA_UNROLLED for (size_t r = 0; r < rows; r++) {
        begin_row(p, row + r, column, vectors, sums[r]);
    }
    const float *a = p->a + row * p->a_stride;
    const float *b = p->b + column;
    _Pragma("GCC unroll 2") for (size_t k = p->depth; k > 0; k--) {
        PA_UNROLLED for (size_t r = 0; r < rows; r++) {
            const vf x = vf_all(a[r * p->a_stride]);
            PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[r][v] = vf_fma(x, vf_load(b + v * VF_LANES), sums[r][v]);
            }
        }
        a += p->a_step;
        b += p->b_stride;
    }
    PA_UNROLLED for (size_t r = 0; r < rows; r++) { end_row(p, row + r, column, vectors, sums[r]); }
}

/* Whether a whole panel of this many vectors starts at `column`; the last vector may be padding. */
PA_INLINE bool fits(const pa_product *p, size_t column, size_t vectors) {
    return column + (vectors - 1) * VF_LANES < p->columns;
}

/* Does every panel that fits from `column` on, and returns where it stopped. The last rows are
 * shared out evenly, 16 as 6 + 5 + 5, because a tile of one or two rows waits on its own sums. */
PA_INLINE size_t panels(const pa_product *p, size_t column, size_t vectors) {
    for (; fits(p, column, vectors); column += vectors * VF_LANES) {
        size_t row = 0;
        for (size_t left = p->rows; left > 0; left = p->rows - row) {
            const size_t rows = left > 10 ? TILE_ROWS : left > TILE_ROWS ? (left + 1) / 2 : left;
            switch (rows) {
            case 1:
                tile(p, row, column, 1, vectors);
                break;
            case 2:
                tile(p, row, column, 2, vectors);
                break;
            case 3:
                tile(p, row, column, 3, vectors);
                break;
            case 4:
                tile(p, row, column, 4, vectors);
                break;
            case 5:
                tile(p, row, column, 5, vectors);
                break;
            default:
                tile(p, row, column, TILE_ROWS, vectors);
            }
            row += rows;
        }
    }
    return column;
}

/* The same for a product that has only `rows` rows. */
PA_INLINE size_t wide_panels(const pa_product *p, size_t rows, size_t vectors) {
    size_t column = 0;
    for (; fits(p, column, vectors); column += vectors * VF_LANES)
        tile(p, 0, column, rows, vectors);
    return column;
}

static void product(const pa_product *given) {
    const pa_product p = *given; /* a copy, which the stores to C cannot alias */
    size_t column = 0;
    if (p.rows == 1)
        column = wide_panels(&p, 1, WIDEST);
    else if (p.rows == 2)
        column = wide_panels(&p, 2, WIDEST / 2);
    column = panels(&p, column, PANEL);
    if (PANEL > 2)
        column = panels(&p, column, 2);
    panels(&p, column, 1);
}

PA_INLINE size_t gather_panels(const pa_product *p, const pullarm_matrix *a, size_t row,
                               size_t column, size_t vectors) {
    for (; fits(p, column, vectors); column += vectors * VF_LANES) {
        vf sums[WIDEST];
        begin_row(p, row, column, vectors, sums);
        for (size_t n = a->starts[row]; n < a->starts[row + 1]; n++) {
            const vf x = vf_all(a->values[n]);
            const float *b = p->b + a->columns[n] * p->b_stride + column;
            PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[v] = vf_fma(x, vf_load(b + v * VF_LANES), sums[v]);
            }
        }
        end_row(p, row, column, vectors, sums);
    }
    return column;
}

static void sparse_product(const pa_product *given, const pullarm_matrix *rows) {
    const pa_product p = *given;
    const pullarm_matrix a = *rows;
    for (size_t row = 0; row < p.rows; row++) {
        size_t column = gather_panels(&p, &a, row, 0, WIDEST);
        column = gather_panels(&p, &a, row, column, WIDEST / 2);
        gather_panels(&p, &a, row, column, 1);
    }
}

PA_INLINE size_t scatter_panels(const pa_product *p, const pullarm_matrix *a, size_t row,
                                size_t column, size_t vectors) {
    const size_t end = a->starts[row + 1];
    for (; fits(p, column, vectors); column += vectors * VF_LANES) {
        vf b[WIDEST];
        PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
            b[v] = vf_load(p->b + row * p->b_stride + column + v * VF_LANES);
        }
        for (size_t n = a->starts[row]; n < end; n++) {
            const vf x = vf_all(a->values[n]);
            float *c = p->c + a->columns[n] * p->c_stride + column;
            PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
                vf_store(c + v * VF_LANES, vf_fma(x, b[v], vf_load(c + v * VF_LANES)));
            }
        }
    }
    return column;
}

static void sparse_outer(const pa_product *given, const pullarm_matrix *rows) {
    const pa_product p = *given;
    const pullarm_matrix a = *rows;
    for (size_t row = 0; row < p.depth; row++) {
        size_t column = scatter_panels(&p, &a, row, 0, WIDEST);
        column = scatter_panels(&p, &a, row, column, WIDEST / 2);
        scatter_panels(&p, &a, row, column, 1);
    }
}

static void transpose(size_t rows, size_t columns, const float *from, size_t from_stride, float *to,
                      size_t to_stride, bool add) {
    for (size_t j = 0; j < columns; j += VF_LANES)
        for (size_t i = 0; i < rows; i += VF_LANES)
            transpose_square(from + i * from_stride + j, from_stride, to + j * to_stride + i,
                             to_stride, add);
}

/* A product that skips zeros goes block by block, so that a block's panel of B stays in the first
 * cache, and a word holds a bit for each term of a row. */
enum { BLOCK = 64 };

PA_INLINE uint64_t nonzero_bits(const float *a, size_t count) {
    uint64_t bits = 0;
    for (size_t k = 0; k < count; k += VF_LANES) {
        const vf x = vf_load(a + k);
        bits |= (uint64_t)vf_positive_bits(vf_max(x, -x)) << k;
    }
    return count < BLOCK ? bits & ((UINT64_C(1) << count) - 1) : bits;
}

PA_INLINE size_t skipping_panels(const pa_product *p, const uint64_t *terms, size_t column,
                                 size_t vectors) {
    for (; fits(p, column, vectors); column += vectors * VF_LANES)
        for (size_t row = 0; row < p->rows; row++) {
            vf sums[WIDEST];
            begin_row(p, row, column, vectors, sums);
            for (uint64_t left = terms[row]; left; left &= left - 1) {
                const size_t k = (size_t)__builtin_ctzll(left);
                const vf x = vf_all(p->a[row * p->a_stride + k]);
                const float *b = p->b + k * p->b_stride + column;
                PA_UNROLLED for (size_t v = 0; v < vectors; v++) {
                    sums[v] = vf_fma(x, vf_load(b + v * VF_LANES), sums[v]);
                }
            }
            end_row(p, row, column, vectors, sums);
        }
    return column;
}

/* The part of a product from a row and a term on. C holds the sums from one block to the next. */
PA_INLINE pa_product block_of(const pa_product *whole, size_t row, size_t k) {
    pa_product p = *whole;
    p.rows = p.rows - row < BLOCK ? p.rows - row : BLOCK;
    p.depth = p.depth - k < BLOCK ? p.depth - k : BLOCK;
    p.a += row * p.a_stride + k * p.a_step;
    p.b += k * p.b_stride;
    p.c += row * p.c_stride;
    p.start = k ? p.c : p.start ? p.start + row * p.start_stride : NULL;
    p.start_stride = k ? p.c_stride : p.start_stride;
    const bool last = k + BLOCK >= whole->depth;
    p.gate = last && p.gate ? p.gate + row * p.c_stride : NULL;
    p.leak = last ? p.leak : 1;
    return p;
}

static void skipping_product(const pa_product *whole) {
    uint64_t terms[BLOCK];
    _Alignas(64) float turned[BLOCK * BLOCK];
    for (size_t row = 0; row < whole->rows; row += BLOCK)
        for (size_t k = 0; k < whole->depth; k += BLOCK) {
            pa_product p = block_of(whole, row, k);
            if (p.a_step != 1) {
                transpose(p.depth, p.rows, p.a, p.a_step, turned, BLOCK, false);
                p.a = turned;
                p.a_stride = BLOCK;
            }
            for (size_t r = 0; r < p.rows; r++)
                terms[r] = nonzero_bits(p.a + r * p.a_stride, p.depth);
            size_t column = skipping_panels(&p, terms, 0, WIDEST);
            column = skipping_panels(&p, terms, column, WIDEST / 2);
            skipping_panels(&p, terms, column, 1);
        }
}

static void add_dots(size_t rows, size_t columns, const float *a, size_t a_stride, const float *b,
                     size_t b_stride, float *out) {
    enum { SUMS = 4, STEP = SUMS * VF_LANES };
    for (size_t row = 0; row < rows; row++, a += a_stride, b += b_stride) {
        vf sums[SUMS] = {0};
        size_t i = 0;
        for (; i + STEP <= columns; i += STEP) {
            PA_UNROLLED for (size_t v = 0; v < SUMS; v++) {
                const size_t at = i + v * VF_LANES;
                sums[v] = vf_fma(vf_load(a + at), vf_load(b + at), sums[v]);
            }
        }
        for (; i < columns; i += VF_LANES)
            sums[0] = vf_fma(vf_load(a + i), vf_load(b + i), sums[0]);
        out[row] += vf_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
}

static void add_to_inverses(size_t columns, float scale, const float *terms, float *inverses) {
    for (size_t i = 0; i < columns; i += VF_LANES) {
        const vf inverse = vf_load(inverses + i);
        vf_store(inverses + i,
                 inverse / vf_fma(vf_all(scale) * vf_load(terms + i), inverse, vf_all(1)));
    }
}

static void adam(const pa_adam_update *given) {
    const pa_adam_update u = *given;
    for (size_t i = 0; i < u.count; i += VF_LANES) {
        const vf w = vf_load(u.weights + i);
        const vf g = vf_fma(vf_all(u.weight_decay), w, vf_all(u.scale) * vf_load(u.gradient + i));
        const vf m = vf_fma(vf_all(1 - u.m_share), vf_load(u.m + i), vf_all(u.m_share) * g);
        const vf v = vf_fma(vf_all(1 - u.v_share), vf_load(u.v + i), vf_all(u.v_share) * g * g);
        vf_store(u.m + i, m);
        vf_store(u.v + i, v);
        vf_store(u.gradient + i, vf_all(0));
        vf_store(u.weights + i, vf_fma(vf_all(-u.rate), m / (vf_sqrt(v) + vf_all(u.epsilon)), w));
    }
}

PA_KERNEL_TABLE(network) = {product,  skipping_product, sparse_product,  sparse_outer,
                            add_dots, transpose,        add_to_inverses, adam};
