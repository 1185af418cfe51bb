/* The rules (docs/lint.md). A rule is a row of hooks, which are called as the walk meets mellea; any may be NULL. */
#pragma once

#include "runner/lint/rules/mellea.h"

struct rule {
    const char *id; /* that of its KB entry, if it has one */
    const char *name;
    const char *summary;

    void (*on_request)(struct walk *walk, const struct request *request, const struct arguments *arguments);
    /* A request with a schema is made on a context that keeps history. */
    void (*on_turn)(struct walk *walk, AbstractValue *context, const struct request *request);
    /* An attribute or key is read from a result or its text. */
    void (*on_member)(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node, bool called);
    /* A reply is parsed by a call whose failure takes that guard. */
    void (*on_parse)(struct walk *walk, const struct request *request, const struct node *call, enum guard needed);
    void (*on_validator)(struct walk *walk, const struct dry_run *dry_run);
    void (*on_stub)(struct walk *walk, const struct node *function, const struct node *decorator);
    /* A class or function, at the top of a listed file, that nothing in sight uses. */
    void (*on_unused)(struct walk *walk, AbstractValue *definition);
    /* `name` is NULL if the module itself is missing. */
    void (*on_missing)(struct walk *walk, const struct node *at, const char *module, const char *name);
};

extern const struct rule unparsed_rule, truncation_rule, raw_validator_rule, vacuous_rule, priming_rule, reserved_rule,
    persona_rule, guidance_rule, import_rule;
/* It has no id and finds no fault: it notes the places that rely on an entry. */
extern const struct rule uses_rule;

#define rule_entry(rule) ((rule) == &import_rule ? NULL : (rule)->id)

/* Ends with NULL. */
extern const struct rule *const rules[];

#define RULES_TELL(hook, ...)                                                                                          \
    do {                                                                                                               \
        for (const struct rule *const *told = rules; *told; told++)                                                    \
            if ((*told)->hook)                                                                                         \
                (*told)->hook(__VA_ARGS__);                                                                            \
    } while (0)

struct fault {
    const struct rule *rule;
    const struct node *at;
    const struct node *related; /* or NULL */
    const char *relation;       /* what is at that place */
    const struct node *use;     /* stands in for `at` if that is in a file that is only imported */
    const char *fix;
};

/* Adds a finding, unless the rule has one there already. */
void rule_report(struct walk *walk, struct fault fault, const char *format, ...) G_GNUC_PRINTF(3, 4);
void rule_note_use(struct walk *walk, const char *entry, const struct node *at, const char *what);

/* For a message: the name of a request's schema, or "the schema". */
const char *rule_schema_name(const struct request *request);
