#include "runner/providers/settings.h"

#include "core/env_tag.h"
#include "core/file.h"
#include "core/json.h"
#include "core/script_source.h"
#include "core/secrets.h"
#include "core/text.h"
#include "core/yaml.h"

#include <stdio.h>
#include <string.h>

struct rendering {
    const struct settings *settings;
    const struct value *vars;
};

static bool has_tags(const struct value *text)
{
    return strstr(value_string(text), "{{") || strstr(value_string(text), "{%");
}

static struct value *render_text(const struct value *text, void *data, GError **error)
{
    const struct rendering *rendering = data;
    const struct engine_options *options = engine_options(rendering->settings->engine);

    if (!options->render || !has_tags(text))
        return value_ref(text);
    return options->render(text, rendering->vars, options->render_data, error);
}

struct value *settings_render(const struct settings *settings, const struct value *item, const struct value *vars,
                              GError **error)
{
    g_autoptr(Value) none = vars ? NULL : value_new_map();

    return value_map_texts(item, render_text, &(struct rendering){settings, vars ? vars : none}, error);
}

static bool append_env_tag(GString *out, const struct settings *settings, const struct env_tag *tag, struct place place,
                           GError **error)
{
    g_autoptr(Value) source = value_set_place(value_new_bytes(tag->start, tag->length), place);
    g_autoptr(Value) vars = value_new_map();

    if (!engine_options(settings->engine)->render) {
        const char *text = settings_getenv(settings, tag->name);
        g_string_append(out, text ? text : "");
        return !memchr(tag->start, '|', tag->length) || fail_at(error, place, "a fixture has no template filters");
    }
    if (value_get(settings->env, tag->name))
        value_set(vars, "env", settings->env);
    g_autoptr(Value) filled = settings_render(settings, source, vars, error);
    if (filled)
        g_string_append(out, value_string(filled));
    return filled != NULL;
}

static struct value *fill_env_tags(const struct value *text, void *settings, GError **error)
{
    const char *rest = value_string(text);
    g_autoptr(GString) out = g_string_new(NULL);
    struct env_tag tag;

    for (; env_tag_find(rest, &tag); rest = tag.start + tag.length)
        if (!append_env_tag(g_string_append_len(out, rest, tag.start - rest), settings, &tag, value_place(text), error))
            return NULL;
    g_string_append_len(out, rest, value_string(text) + value_string_length(text) - rest);
    return value_set_place(value_new_bytes(out->str, out->len), value_place(text));
}

struct settings *settings_new(struct engine *engine, const struct value *description, bool embeds, GError **error)
{
    const struct value *id = value_is(description, VALUE_MAP) ? value_get(description, "id") : description;
    const struct value *config = value_get(description, "config");
    const struct value *env = value_get(description, "env");
    g_autoptr(Value) written = value_new_map();

    if (!value_is(id, VALUE_STRING)) {
        fail_at(error, value_place(description), "a provider is a name such as openai:gpt-4o, or a map with an `id`");
        return NULL;
    }
    if (value_kind(config) != VALUE_NULL && !value_check_kind(config, VALUE_MAP, "a provider's config", error))
        return NULL;
    if (!value_check_kind(env, VALUE_MAP, "a provider's env", error))
        return NULL;
    value_set(written, "id", id);
    value_set_take(written, "config", value_is(config, VALUE_MAP) ? value_ref(config) : value_new_map());
    struct settings *settings = g_new0(struct settings, 1);

    *settings = (struct settings){.engine = engine,
                                  .description = value_ref(description),
                                  .place = value_place(id),
                                  .embeds = embeds,
                                  .taken = value_new_list(),
                                  .secrets = secrets_new(),
                                  .files = value_new_map()};
    secrets_add_config(settings->secrets, description);
    secrets_add_environment(settings->secrets);
    settings->env = env ? value_map_texts(env, fill_env_tags, settings, error) : NULL;
    g_autoptr(Value) masked_written = secrets_mask(written, settings->taken);
    g_autoptr(Value) filled = !env || settings->env ? value_map_texts(written, fill_env_tags, settings, error) : NULL;
    g_autoptr(Value) masked = filled ? value_map_texts(masked_written, fill_env_tags, settings, error) : NULL;

    settings->id = g_strdup(value_get_string(filled, "id"));
    settings->masked_id = g_strdup(value_get_string(masked, "id"));
    settings->config = value_ref(value_get(filled, "config"));
    settings->masked = value_ref(value_get(masked, "config"));
    settings->taken_values = value_map_texts(settings->taken, fill_env_tags, settings, NULL);
    if (!masked)
        g_clear_pointer(&settings, settings_free);
    return settings;
}

void settings_free(struct settings *settings)
{
    if (!settings)
        return;
    value_unref(settings->env);
    g_free(settings->id);
    g_free(settings->masked_id);
    value_unref(settings->config);
    value_unref(settings->masked);
    value_unref(settings->taken);
    value_unref(settings->taken_values);
    value_unref(settings->description);
    secrets_free(settings->secrets);
    value_unref(settings->files);
    g_free(settings);
}

const char *settings_getenv(const struct settings *settings, const char *name)
{
    const char *text = name ? value_get_string(settings->env, name) : NULL;

    if (name && !text)
        text = g_getenv(name);
    return text && *text ? text : NULL;
}

const char *settings_first_set(const struct settings *settings, const char *const *names)
{
    const struct value *layers[] = {settings->env, engine_options(settings->engine)->env};

    for (size_t layer = 0; layer <= G_N_ELEMENTS(layers); layer++)
        for (const char *const *name = names; name && *name; name++)
            if ((layer == G_N_ELEMENTS(layers) || value_get(layers[layer], *name)) && settings_getenv(settings, *name))
                return *name;
    return NULL;
}

char *settings_path(const struct settings *settings, const char *path)
{
    const char *folder = engine_options(settings->engine)->folder;
    g_autofree char *absolute = g_canonicalize_filename(folder ? folder : ".", NULL);

    return g_canonicalize_filename(path, absolute);
}

static struct value *read_file(const char *path, GError **error)
{
    if (g_str_has_suffix(path, ".json"))
        return json_load(path, error);
    if (g_str_has_suffix(path, ".yaml") || g_str_has_suffix(path, ".yml"))
        return yaml_load(path, error);
    g_autoptr(GString) text = file_read_text(path, error);

    return text ? value_new_bytes(text->str, text->len) : NULL;
}

static struct value *load_file(const struct value *text, void *data, GError **error)
{
    struct settings *settings = data;
    const char *reference = value_string(text);

    if (!g_str_has_prefix(reference, "file://") || has_tags(text))
        return value_ref(text);
    if (value_get(settings->files, reference))
        return value_ref(value_get(settings->files, reference));
    g_autoptr(Value) script = script_source_file(reference);
    if (script) {
        fail_at(error, value_place(text), "a setting that a script computes (%s) is not supported", reference);
        fail_hint(error, "save it as JSON or YAML");
        return NULL;
    }
    g_autofree char *path = settings_path(settings, reference + strlen("file://"));
    struct value *content = read_file(path, error);

    if (content)
        value_set(settings->files, reference, content);
    return content;
}

struct value *settings_load_files(struct settings *settings, const struct value *item, GError **error)
{
    return value_map_texts(item, load_file, settings, error);
}

bool settings_refuse_keys(const struct settings *settings, const struct value *config, const char *const *unsupported,
                          GError **error)
{
    VALUE_EACH (setting, config) {
        const char *key = value_key_at(config, setting_index);
        const struct value *enabled = value_is(setting, VALUE_MAP) ? value_get(setting, "enabled") : setting;
        bool is_off = value_is(enabled, VALUE_NULL) || (value_is(enabled, VALUE_BOOL) && !value_is_true(enabled));

        if (!is_off && g_strv_contains(unsupported, key))
            return fail_at(error, value_key_place(config, setting_index),
                           "the setting '%s' of provider '%s' is not supported", key, settings->masked_id);
    }
    return true;
}

void settings_warn_of_unknown_keys(const struct settings *settings, const char *const *const *known)
{
    VALUE_EACH (setting, settings->config) {
        const char *key = value_key_at(settings->config, setting_index);
        const char *nearest = NULL;
        bool is_known = false;

        for (const char *const *const *list = known; *list; list++) {
            is_known |= g_strv_contains(*list, key);
            nearest = nearest ? nearest : nearest_word(key, *list);
        }
        if (is_known)
            continue;
        g_autofree char *warning = g_strdup_printf("provider '%s' ignores the setting '%s'", settings->masked_id, key);
        g_autofree char *printable = text_printable(warning, strlen(warning));

        fprintf(stderr, "warning: %s\n", printable);
        if (nearest)
            fprintf(stderr, "  hint: did you mean '%s'?\n", nearest);
    }
}

void settings_fail_trial(const struct settings *settings, struct trial *trial, const char *message)
{
    g_autofree char *hidden = secrets_hide_text(settings->secrets, message);

    trial_fail(trial, "%s", hidden);
}
