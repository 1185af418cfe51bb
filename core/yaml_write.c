#include "core/yaml.h"

#include "core/json.h"
#include "core/text.h"

#include <string.h>
#include <yaml.h>

static int write_bytes(void *out, unsigned char *bytes, size_t length)
{
    g_string_append_len(out, (const char *)bytes, length);
    return 1;
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, size_t length, yaml_scalar_style_t style)
{
    yaml_event_t event;

    if (yaml_scalar_event_initialize(&event, NULL, NULL, (yaml_char_t *)text, (int)length, true, true, style))
        yaml_emitter_emit(emitter, &event);
}

/* Whether no reader of YAML 1.1 or 1.2 would take the bare text for another kind of value. */
static bool can_be_plain(const char *text)
{
    static const char *const words[] = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"};

    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return false;
    return g_ascii_isalpha(*text);
}

/* libyaml falls back on quotes where the style that is asked for cannot hold the text. */
static void emit_text(yaml_emitter_t *emitter, const char *text, size_t length)
{
    g_autoptr(GString) valid = g_string_sized_new(length);
    yaml_scalar_style_t style = can_be_plain(text) ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;

    for (const char *end = text + length; text < end;)
        g_string_append_unichar(valid, text_next(&text, end));
    emit_scalar(emitter, valid->str, valid->len, strchr(valid->str, '\n') ? YAML_LITERAL_SCALAR_STYLE : style);
}

static void emit_key(yaml_emitter_t *emitter, const char *key)
{
    g_autoptr(GString) shown = g_string_new(NULL);

    for (const char *nul; (nul = strstr(key, HIDDEN_NUL)); key = nul + strlen(HIDDEN_NUL))
        g_string_append_c(g_string_append_len(shown, key, nul - key), '\0');
    g_string_append(shown, key);
    emit_text(emitter, shown->str, shown->len);
}

static void emit_value(yaml_emitter_t *emitter, const struct value *self)
{
    bool is_map = value_is(self, VALUE_MAP);
    yaml_event_t event;

    if (value_is(self, VALUE_STRING)) {
        emit_text(emitter, value_string(self), value_string_length(self));
        return;
    }
    if (!is_map && !value_is(self, VALUE_LIST)) {
        g_autofree char *text = json_print(self, JSON_COMPACT);
        emit_scalar(emitter, text, strlen(text), YAML_PLAIN_SCALAR_STYLE);
        return;
    }
    if (is_map)
        yaml_mapping_start_event_initialize(&event, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE);
    else
        yaml_sequence_start_event_initialize(&event, NULL, NULL, true, YAML_BLOCK_SEQUENCE_STYLE);
    yaml_emitter_emit(emitter, &event);
    VALUE_EACH (item, self) {
        if (is_map)
            emit_key(emitter, value_key_at(self, item_index));
        emit_value(emitter, item);
    }
    (is_map ? yaml_mapping_end_event_initialize : yaml_sequence_end_event_initialize)(&event);
    yaml_emitter_emit(emitter, &event);
}

void yaml_append(GString *out, const struct value *item)
{
    yaml_emitter_t emitter;
    yaml_event_t event;

    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, write_bytes, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true);
    yaml_emitter_emit(&emitter, &event);
    emit_value(&emitter, item);
    yaml_document_end_event_initialize(&event, true);
    yaml_emitter_emit(&emitter, &event);
    yaml_emitter_delete(&emitter);
}
