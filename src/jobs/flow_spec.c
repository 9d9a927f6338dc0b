/* Flow specs: finding one by name, and applying `--set` to its parts. */
#include "pullarm/flow_jobs.h"

#include "base/file.h"
#include "base/overrides.h"
#include "flow/train/sampler.h"
#include "io/yaml.h"
#include "jobs/flow_presets.h"

#include <string.h>

static pullarm_status read_file(const char *path, pullarm_value **spec) {
    pullarm_value *document;
    PA_TRY(pa_yaml_load(path, &document));
    if (pa_has(document, "type")) { /* an environment alone */
        pullarm_value *env = document;
        document = pa_value_new(PULLARM_MAP);
        pa_put(document, "env", env);
    }
    pullarm_status status = pa_value_status(document);
    if (status == PULLARM_OK)
        status = pa_flow_spec_check(document);
    if (status == PULLARM_OK)
        return pa_value_finish(document, spec);
    pullarm_value_destroy(document);
    return PA_WITHIN(status, "%s", path);
}

pullarm_status pullarm_flow_spec_read(const char *name, pullarm_value **spec) {
    PA_REQUIRE(name && spec);
    const bool is_preset = pa_registry_lookup(&pa_flow_presets, name) != NULL;
    if (!is_preset && pa_is_folder(name))
        return PA_INVALID("%s is a folder; name a preset or a spec file, or to sample, a folder "
                          "with the checkpoint.bin of a training",
                          name);
    if (!is_preset && (strpbrk(name, "./") || pa_is_file(name)))
        return read_file(name, spec);
    const pa_component *preset;
    PA_TRY(pa_registry_find(&pa_flow_presets, name, &preset));
    return pullarm_value_parse(((const pa_flow_preset *)preset)->spec, spec);
}

typedef struct targets {
    pa_override_target *list;
    size_t count, capacity;
} targets;

/* A tree of components: the environment with its subenvs, or the reward with its terms. */
typedef struct spec_tree {
    const pa_registry *registry;
    const char *kind, *branches;
} spec_tree;

/* A type's name alone becomes a map, so that it can take options. */
static pullarm_status spell_out(pullarm_value *node) {
    if (node->type != PULLARM_STRING)
        return PULLARM_OK;
    node->type = PULLARM_MAP;
    pa_put_string(node, "type", node->text);
    free(node->text);
    node->text = NULL;
    return pa_value_status(node);
}

static pullarm_status collect(targets *found, const spec_tree *of, pullarm_value *node,
                              const char *label) {
    if (!node)
        return PULLARM_OK;
    PA_TRY(spell_out(node));
    const char *type = pa_find_string(node, "type");
    const pa_component *component = NULL;
    if (!type) /* building it will say what is wrong */
        return PULLARM_OK;
    PA_TRY(pa_registry_find(of->registry, type, &component));
    PA_TRY(PA_RESERVE(found->list, found->capacity, found->count + 1));
    const char *copy = *label ? pa_copy_text(label, strlen(label)) : NULL;
    if (*label && !copy)
        return PULLARM_NO_MEMORY;
    found->list[found->count++] =
        (pa_override_target){pa_registry_schema(of->registry, component), of->kind, copy, node};
    const char *key = pa_has(node, "envs_unique") ? "envs_unique" : of->branches;
    const pullarm_value *branches = pa_member(node, key);
    for (size_t i = 0; i < pullarm_value_count(branches); i++) {
        char inner[512];
        pa_format(inner, sizeof inner, "%s%s%s.%zu", label, *label ? "." : "", key, i);
        PA_TRY(collect(found, of, branches->items[i], inner));
    }
    return PULLARM_OK;
}

static pullarm_status apply(targets *found, pullarm_value *spec, const pullarm_value *overrides) {
    PA_TRY(pa_flow_spec_check(spec));
    PA_TRY(
        collect(found, &(spec_tree){&pa_flow_envs, "env", "subenvs"}, pa_member(spec, "env"), ""));
    PA_TRY(collect(found, &(spec_tree){&pa_flow_rewards, "reward", "terms"},
                   pa_member(spec, "reward"), ""));
    if (!pa_has(spec, "train") && !pa_put_new(spec, "train", PULLARM_MAP))
        return PULLARM_NO_MEMORY;
    PA_TRY(PA_RESERVE(found->list, found->capacity, found->count + 1));
    found->list[found->count++] = (pa_override_target){
        {"train", {pa_flow_train_settings.options}}, "train", NULL, pa_member(spec, "train")};
    /* Replacing a list of branches would free the targets inside it. */
    for (size_t i = 0; i < overrides->count; i++) {
        const char *key = overrides->items[i]->key;
        const char *option = pa_override_option(key);
        if (strcmp(option, "subenvs") == 0 || strcmp(option, "envs_unique") == 0 ||
            strcmp(option, "terms") == 0)
            return PA_INVALID("'%.80s' cannot be set as a whole; set the options of its parts, as "
                              "in %s.0.KEY, or write a spec file",
                              key, option);
    }
    return pa_overrides_apply(overrides, found->list, found->count);
}

pullarm_status pullarm_flow_spec_set(pullarm_value *spec, const pullarm_value *overrides) {
    PA_REQUIRE(spec);
    if (pullarm_value_type(overrides) & ~(PULLARM_MAP | PULLARM_NULL))
        return PA_INVALID("the overrides must be a map, as in {length: 4}");
    if (pullarm_value_count(overrides) == 0)
        return PULLARM_OK;
    targets found = {0};
    const pullarm_status status = apply(&found, spec, overrides);
    for (size_t i = 0; i < found.count; i++)
        free((char *)found.list[i].label);
    free(found.list);
    return status;
}
