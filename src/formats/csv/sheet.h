/* Records kept in memory. */
#ifndef PA_FORMATS_CSV_SHEET_H
#define PA_FORMATS_CSV_SHEET_H

#include "formats/csv/csv.h"

enum { PA_SHEET_PAGE = 1 << 10 };

/* Start from {0}. It grows by blocks, so nothing is ever copied or moved. */
typedef struct pa_sheet {
    size_t count;
    size_t length; /* of all the records' text */

    pa_csv_record **pages; /* each of PA_SHEET_PAGE records */
    char **blocks;         /* of their text */
    size_t page_capacity, block_count, block_capacity;
    char *room; /* what is left of the last block */
    size_t room_size;
} pa_sheet;

pullarm_status pa_sheet_add(pa_sheet *sheet, pa_csv_record record);
void pa_sheet_free(pa_sheet *sheet);

/* Its text lasts as long as the sheet. */
static inline pa_csv_record pa_sheet_at(const pa_sheet *sheet, size_t index) {
    return sheet->pages[index / PA_SHEET_PAGE][index % PA_SHEET_PAGE];
}

#endif
