#include "report/page.h"

#include "base/memory.h"
#include "io/manifest.h"
#include "report/markup.h"

#include <string.h>

enum { MAX_CHARACTERS = 4000 };

static const char head[] =
    "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<link rel='icon' href='data:,'>\n"
    "<style>\n"
    "body { font: 15px/1.5 system-ui, Helvetica, Arial, sans-serif; color: #222;\n"
    "  background: #fff; max-width: 1240px; margin: 0 auto; padding: 8px 14px 40px;\n"
    "  overflow-wrap: anywhere }\n"
    "h1 { font-size: 24px } h2 { font-size: 19px; margin: 32px 0 8px }\n"
    "p { max-width: 76ch; color: #444 } footer { margin-top: 32px; color: #666; font-size: 13px }\n"
    ".headline { font-size: 19px; line-height: 1.4; color: #111 }\n"
    ".notes { max-width: 100ch; padding: 8px 12px 8px 30px; background: #fff8e6 }\n"
    ".picker { display: block; margin-top: 32px; font-weight: bold }\n"
    "select { font: inherit; font-weight: normal; max-width: 100%; padding: 4px }\n"
    ".picker ~ section > h2:first-child { margin-top: 14px }\n"
    "@media screen { .unpicked { display: none } .long { max-height: 5.5em; overflow-y: auto } }\n"
    "@media print { .picker { display: none } }\n"
    ".table { overflow-x: auto; margin: 12px 0 }\n"
    "table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: 4px 9px; text-align: right; white-space: pre; vertical-align: top;\n"
    "  border-bottom: 1px solid #e6e6e6 }\n"
    "th { border-color: #777 } .words { text-align: left }\n"
    ".charts { display: grid; gap: 20px 28px; margin: 20px 0; align-items: start;\n"
    "  grid-template-columns: repeat(auto-fill, minmax(min(100%, 360px), 1fr)) }\n"
    "svg { width: 100%; max-width: 560px } svg [data-tip]:hover { fill-opacity: .7 }\n"
    "svg [fill-opacity='0']:hover { fill-opacity: .07 }\n"
    "summary { cursor: pointer; padding: 3px 0 } details details { margin-left: 14px }\n"
    "pre, blockquote { white-space: pre-wrap; margin: 6px 0; padding: 6px 10px; font-size: 13px }\n"
    "pre { background: #f4f4f4 } blockquote { border-left: 3px solid #0072b2 }\n"
    "#tip { position: fixed; pointer-events: none; white-space: pre-wrap; font-size: 13px;\n"
    "  width: max-content; max-width: 86vw; padding: 6px 9px;\n"
    "  background: #fff; border: 1px solid #777 }\n"
    "@media (max-width: 520px) { table { font-size: 13px } th, td { padding: 4px 3px }\n"
    "  th, td.words { white-space: pre-wrap; overflow-wrap: normal }\n"
    "  .headline { font-size: 17px } }\n"
    "</style>\n";

/* Shows the charts' titles at once, and on a touch, which browsers do not, and makes the list of
 * sections. The address keeps the one that is picked. */
static const char tail[] =
    "<footer>Made by pullarm " PULLARM_VERSION ".\n"
    "The folder <code>charts</code> beside this page has each chart as SVG,\n"
    "and its numbers as CSV.</footer>\n"
    "<div id='tip' hidden></div>\n"
    "<script>\n"
    "for (const title of document.querySelectorAll('svg title')) {\n"
    "  title.parentNode.dataset.tip = title.textContent;\n"
    "  title.remove();\n"
    "}\n"
    "const tip = document.getElementById('tip');\n"
    "function show({target, clientX, clientY}) {\n"
    "  tip.textContent = target.dataset?.tip ?? '';\n"
    "  tip.hidden = !tip.textContent;\n"
    "  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;\n"
    "  const above = clientY - tip.offsetHeight - 14;\n"
    "  tip.style.left = Math.max(4, Math.min(clientX + 14, room)) + 'px';\n"
    "  tip.style.top = (above > 0 ? above : clientY + 20) + 'px';\n"
    "}\n"
    "addEventListener('pointermove', show);\n"
    "addEventListener('pointerdown', show);\n"
    "addEventListener('scroll', () => { tip.hidden = true; });\n"
    "const sections = [...document.querySelectorAll('section')];\n"
    "if (sections.length > 1) {\n"
    "  const label = document.createElement('label'), list = document.createElement('select');\n"
    "  for (const section of sections) list.add(new Option(section.dataset.name));\n"
    "  label.className = 'picker';\n"
    "  label.append('Problem ', list);\n"
    "  sections[0].before(label);\n"
    "  const address = section => '#' + encodeURIComponent(section.dataset.name);\n"
    "  const pick = place => {\n"
    "    list.selectedIndex = place;\n"
    "    sections.forEach((section, i) => section.classList.toggle('unpicked', i != place));\n"
    "  };\n"
    "  const follow = () =>\n"
    "    pick(Math.max(0, sections.findIndex(section => address(section) == location.hash)));\n"
    "  list.onchange = () => {\n"
    "    pick(list.selectedIndex);\n"
    "    history.replaceState(null, '', address(sections[list.selectedIndex]));\n"
    "  };\n"
    "  addEventListener('hashchange', follow);\n"
    "  follow();\n"
    "}\n"
    "</script>\n</html>\n";

/* Charts that follow each other share a grid. */
static pa_text *flow(pa_page *page, bool charts) {
    if (charts != page->among_charts)
        pa_text_add(&page->html, charts ? "<div class='charts'>\n" : "</div>\n");
    page->among_charts = charts;
    return &page->html;
}

void pa_page_begin(pa_page *page, const char *title) { pa_page_begin_with(page, title, NULL); }

void pa_page_begin_with(pa_page *page, const char *title, const char *headline) {
    pa_text_add(&page->html, head);
    pa_page_text(page, "title", title);
    pa_page_text(page, "h1", title);
    if (headline) {
        pa_text_add(&page->html, "<p class='headline'>");
        pa_markup(&page->html, headline, SIZE_MAX);
        pa_text_add(&page->html, "</p>\n");
    }
    pa_page_notes(page, "");
}

static bool is_about(const char *note, const char *subject) {
    const size_t length = strlen(subject);
    return length == 0 || (strncmp(note, subject, length) == 0 && strchr(": ", note[length]));
}

void pa_page_notes(pa_page *page, const char *subject) {
    enum { MOST_SHOWN = 16 };
    const pullarm_value *notes = pa_member(page->results, "notes");
    pa_text items = {0};
    size_t count = 0;
    for (size_t i = 0; i < pullarm_value_count(notes); i++) {
        const char *note = pullarm_value_string(notes->items[i]);
        if (!note || !is_about(note, subject))
            continue;
        pa_text_add(&items, "<li>");
        pa_markup(&items, note, MAX_CHARACTERS);
        pa_text_add(&items, "</li>\n");
        count++;
    }
    if (count > MOST_SHOWN)
        pa_text_printf(flow(page, false), "<p>There are %zu notes; the list scrolls.</p>\n", count);
    if (count && !items.failed)
        pa_text_printf(flow(page, false), "<ul class='notes%s'>\n%s</ul>\n",
                       count > MOST_SHOWN ? " long" : "", items.data);
    page->html.failed |= items.failed;
    pa_text_free(&items);
}

void pa_page_attach(pa_page *page, const char *name, pa_text *text) {
    if (!page->status)
        page->status = pa_manifest_save(pa_results_manifest(page->folder), name, text, PA_PUBLIC);
    pa_text_free(text);
}

pullarm_status pa_page_finish(pa_page *page) {
    pa_text_add(flow(page, false), tail);
    pa_page_attach(page, PA_PAGE_NAME, &page->html);
    return page->status;
}

void pa_page_text(pa_page *page, const char *tag, const char *text) {
    pa_text_printf(flow(page, false), "<%s>", tag);
    pa_markup(&page->html, text, MAX_CHARACTERS);
    pa_text_printf(&page->html, "</%s>\n", tag);
}

void pa_page_printf(pa_page *page, const char *tag, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    pa_page_text(page, tag, text);
}

void pa_page_words(pa_page *page, pa_text *words) {
    if (words->length)
        pa_page_text(page, "p", words->data);
    page->html.failed |= words->failed;
    pa_text_free(words);
}

void pa_page_table(pa_page *page, pa_grid *grid) {
    pa_text *html = flow(page, false);
    const pa_text *cells = &grid->cells;
    pa_text_add(html, "<div class='table'><table>");
    for (size_t at = 0, i = 0; at < cells->length; at += strlen(cells->data + at) + 1, i++) {
        const size_t column = i % grid->columns;
        pa_text_printf(html, "%s<%s%s>", column ? "" : "\n<tr>", i < grid->columns ? "th" : "td",
                       (grid->left_aligned | 1) >> column & 1 ? " class='words'" : "");
        pa_markup(html, cells->data + at, SIZE_MAX);
    }
    pa_text_add(html, "\n</table></div>\n");
    html->failed |= cells->failed;
    pa_text_free(&grid->cells);
}

static pullarm_status add_chart(pa_page *page, const pa_chart *chart) {
    char folder[PA_PATH_SIZE];
    char name[160];
    PA_TRY(pa_path_join(folder, page->folder, "charts"));
    PA_TRY(pa_make_folders(folder));
    pa_text text = {0};
    pa_chart_svg(chart, &text);
    pa_text_append(flow(page, true), text.data, text.length);
    pa_format(name, sizeof name, "charts/%s%s.svg", page->prefix, chart->name);
    pa_page_attach(page, name, &text);
    pa_chart_csv(chart, &text);
    pa_format(name, sizeof name, "charts/%s%s.csv", page->prefix, chart->name);
    pa_page_attach(page, name, &text);
    return page->status;
}

void pa_page_chart(pa_page *page, pa_chart *chart) {
    if (!page->status && chart->mark_count)
        page->status = add_chart(page, chart);
    page->html.failed |= chart->failed;
    free(chart->marks);
    chart->marks = NULL;
}

void pa_page_section(pa_page *page, const char *name) {
    pa_text_add(flow(page, false), "<section data-name='");
    pa_markup(&page->html, name, SIZE_MAX);
    pa_text_add(&page->html, "'>");
}

void pa_page_end_section(pa_page *page) { pa_text_add(flow(page, false), "</section>\n"); }

void pa_page_fold(pa_page *page, const char *summary) {
    pa_text_add(flow(page, false), "<details>");
    pa_page_text(page, "summary", summary);
}

void pa_page_unfold(pa_page *page) { pa_text_add(flow(page, false), "</details>\n"); }

void pa_page_settings(pa_page *page, const char *summary, const pullarm_value *map) {
    pa_text lines = {0};
    for (size_t i = 0; pullarm_value_type(map) == PULLARM_MAP && i < map->count; i++) {
        pa_text_printf(&lines, "%s: ", map->items[i]->key);
        pa_value_write(&lines, map->items[i]);
        pa_text_add(&lines, "\n");
    }
    pa_page_fold(page, summary);
    pa_page_text(page, "pre", lines.data);
    pa_page_unfold(page);
    page->html.failed |= lines.failed;
    pa_text_free(&lines);
}
