#include "formats/csv/sheet.h"

enum { SMALLEST_BLOCK = 1 << 12, LARGEST_BLOCK = 1 << 22 };

static pullarm_status add_block(pa_sheet *sheet, size_t needed) {
    const size_t usual = PA_MIN(PA_MAX(sheet->length, SMALLEST_BLOCK), LARGEST_BLOCK);
    const size_t size = PA_MAX(usual, needed);
    PA_TRY(PA_RESERVE(sheet->blocks, sheet->block_capacity, sheet->block_count + 1));
    PA_TRY(PA_ALLOC(sheet->blocks[sheet->block_count], size));
    sheet->room = sheet->blocks[sheet->block_count++];
    sheet->room_size = size;
    return PULLARM_OK;
}

pullarm_status pa_sheet_add(pa_sheet *sheet, pa_csv_record record) {
    const size_t page = sheet->count / PA_SHEET_PAGE;
    PA_TRY(PA_RESERVE(sheet->pages, sheet->page_capacity, page + 1));
    if (!sheet->pages[page])
        PA_TRY(PA_ALLOC(sheet->pages[page], PA_SHEET_PAGE));
    if (record.length >= sheet->room_size)
        PA_TRY(add_block(sheet, record.length + 1));
    record.text = memcpy(sheet->room, record.text, record.length);
    sheet->pages[page][sheet->count++ % PA_SHEET_PAGE] = record;
    sheet->room += record.length;
    sheet->room_size -= record.length;
    sheet->length += record.length;
    return PULLARM_OK;
}

void pa_sheet_free(pa_sheet *sheet) {
    pa_free_all((void **)sheet->pages, sheet->page_capacity);
    pa_free_all((void **)sheet->blocks, sheet->block_count);
    PA_FREE_ALL(sheet->pages, sheet->blocks);
    *sheet = (pa_sheet){0};
}
