#include "experiment/encoders.h"

#include "datasets/custom.h"
#include "table/encoder.h"

#include <string.h>

static pa_registry installed = {.kind = "encoder", .builtin = (const pa_component *[]){NULL}};

static const pullarm_option request_options[] = {
    {"dataset", PULLARM_STRING, NULL, NULL, "the dataset to embed"},
    {"options", PULLARM_MAP, NULL, NULL, "its options"},
    {"model", PULLARM_STRING, NULL, NULL, "the encoder's name or folder"},
    {"device", PULLARM_STRING, NULL, NULL, "where it runs"},
    {0},
};

pullarm_status pullarm_encoders_install(const pullarm_dataset_type *type) {
    pullarm_dataset_type theirs;
    PA_TRY(PA_STRUCT_READ(theirs, type));
    theirs.size = sizeof theirs;
    theirs.name = "embeddings";
    theirs.options = request_options;
    return pa_custom_dataset_register(&installed, &theirs);
}

/* Our own networks are named with letters and underscores, so a slip in one is not looked for on a
 * model hub. */
static bool is_pretrained(const char *network) {
    return network && (strcmp(network, "bert") == 0 || strpbrk(network, "/.-0123456789"));
}

static bool reads_table(const pa_entrant *entrant) {
    return entrant->dataset_type && strcmp(entrant->dataset_type->component.name, "table") == 0;
}

pullarm_status pa_entrant_name_encoder(pa_entrant *entrant) {
    pullarm_value *options = pa_member(entrant->spec, "policy");
    if (pa_has(entrant->settings, "device") && !pa_is(entrant->settings, "device", "cpu"))
        PA_TRY(pa_policy_suggest(entrant->type, options, "device",
                                 pa_member(entrant->settings, "device")));
    entrant->encoder = pa_get_string(entrant->settings, "encoder");
    if (entrant->encoder && reads_table(entrant)) {
        pullarm_value *table = pa_member(entrant->spec, "dataset");
        pa_put_string(table, "encoder", entrant->encoder);
        pa_put_copy(table, "device", pa_member(entrant->settings, "device"));
        entrant->encoder = NULL;
    }
    if (is_pretrained(pa_find_string(options, "network"))) {
        pa_put_copy(entrant->spec, "network", pa_member(options, "network"));
        pa_put_string(options, "network", "linear");
        entrant->encoder = pa_get_string(entrant->spec, "network");
    }
    if (entrant->encoder && !pa_registry_at(&installed, 0))
        return pa_refuse_embedding(entrant->encoder);
    return pa_value_status(entrant->spec);
}

static pullarm_status open_embeddings(pa_entrant *entrant, const pullarm_observer *observer) {
    const pullarm_dataset *plain = entrant->dataset;
    if (!plain->type->tokens && !plain->type->image)
        return PA_INVALID("%s has no text or images for the encoder '%.80s', as imdb and "
                          "tiny_imagenet have; a table's text is embedded by `encoder=%.80s`",
                          plain->name, entrant->encoder, entrant->encoder);
    pullarm_value *request = pa_value_new(PULLARM_MAP);
    pa_put_string(request, "dataset", plain->type->component.name);
    pa_put_copy(request, "options", plain->options);
    pa_put_string(request, "model", entrant->encoder);
    pa_put_copy(request, "device", pa_member(entrant->settings, "device"));
    pullarm_status status = pa_value_status(request);
    if (!status)
        status = pa_dataset_open((const pa_dataset_type *)pa_registry_at(&installed, 0), request,
                                 observer, &entrant->embeddings);
    pullarm_value_destroy(request);
    entrant->embedded = plain;
    entrant->dataset = entrant->embeddings;
    return status;
}

pullarm_status pa_entrant_encode(const pullarm_experiment *plan, pa_entrant *entrant,
                                 const pullarm_observer *observer) {
    if (!entrant->encoder)
        return PULLARM_OK;
    pa_put_string(pa_member(entrant->about, "options"), "encoder", entrant->encoder);
    PA_TRY(pa_value_status(entrant->about));
    for (const pa_entrant *earlier = plan->entrants; earlier < entrant; earlier++)
        if (earlier->embedded == entrant->dataset &&
            strcmp(earlier->encoder, entrant->encoder) == 0) {
            entrant->dataset = earlier->embeddings;
            return PULLARM_OK;
        }
    return open_embeddings(entrant, observer);
}
