#include "runner/promptfoo/template/template.h"

#include "runner/promptfoo/template/template_run.h"

#include <string.h>

/* Each test may bring templates of its own, which are used once or twice: keeping them all would only cost memory. */
enum { PARSED_MAX = 4096 };

struct templates {
    struct value *env;
    GHashTable *parsed; /* from a text value, by its address, to its tree */
};

struct templates *templates_new(const struct value *env)
{
    struct templates *templates = g_new(struct templates, 1);

    templates->env = value_ref(env);
    templates->parsed = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)value_unref, (GDestroyNotify)node_free);
    return templates;
}

void templates_free(struct templates *templates)
{
    if (!templates)
        return;
    value_unref(templates->env);
    g_hash_table_unref(templates->parsed);
    g_free(templates);
}

bool template_has_tags(const struct value *text)
{
    const char *brace = value_string(text);
    const char *end = brace ? brace + value_string_length(text) : NULL;

    for (; brace && (brace = memchr(brace, '{', end - brace)); brace++)
        if (brace[1] == '{' || brace[1] == '%' || brace[1] == '#')
            return true;
    return false;
}

static const struct node *find_tree(struct templates *templates, const struct value *text, GError **error)
{
    struct node *tree = g_hash_table_lookup(templates->parsed, text);

    if (tree || !(tree = template_parse(value_string(text), value_string_length(text), error)))
        return tree;
    if (g_hash_table_size(templates->parsed) == PARSED_MAX)
        g_hash_table_remove_all(templates->parsed);
    g_hash_table_insert(templates->parsed, value_ref(text), tree);
    return tree;
}

static struct value *render(struct templates *templates, const struct value *text, const struct value *vars,
                            bool in_pieces, GError **error)
{
    g_autoptr(GError) problem = NULL;
    const struct node *tree = find_tree(templates, text, &problem);
    struct value *rendered = tree ? template_run(tree, vars, templates->env, in_pieces, &problem) : NULL;
    struct place place = value_place(text);

    if (rendered)
        return value_set_place(rendered, place);
    if (place.file && place.line)
        fail(error, "cannot render the template at %s:%u: %s", place.file, place.line, problem->message);
    else
        fail(error, "cannot render a template: %s", problem->message);
    return NULL;
}

struct value *templates_render(struct templates *templates, const struct value *text, const struct value *vars,
                               GError **error)
{
    return template_has_tags(text) ? render(templates, text, vars, false, error) : value_ref(text);
}

struct value *templates_render_pieces(struct templates *templates, const struct value *text, const struct value *vars,
                                      GError **error)
{
    return render(templates, text, vars, true, error);
}

struct render_job {
    struct templates *templates;
    const struct value *vars;
};

static struct value *render_one(const struct value *text, void *data, GError **error)
{
    const struct render_job *job = data;

    return templates_render(job->templates, text, job->vars, error);
}

struct value *templates_render_all(struct templates *templates, const struct value *item, const struct value *vars,
                                   GError **error)
{
    return value_map_texts(item, render_one, &(struct render_job){templates, vars}, error);
}
