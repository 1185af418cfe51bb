/* Where a block tests the same thing twice, as in `if parsed: ...` and later `x.city if parsed else x.value`, the rest
 * of the block is read once for each answer, so that the two tests agree. */
#include "runner/lint/walk/walk.h"

enum { SPLITS_MAX = 3 };

/* A test of the form TESTED or TESTED == CONSTANT, or its negation. */
struct question {
    const struct node *tested; /* a name, or attributes of one; NULL for any other test */
    const struct node *constant;
    bool negated;
};

static struct question question_of(const struct node *test)
{
    struct question question = {0};

    for (; test->kind == NODE_UNARY && g_str_equal(test->text, "Not"); test = test->children)
        question.negated = !question.negated;
    if (test->kind == NODE_COMPARE && test->count == 2 && word_in(test->text, "Eq NotEq Is IsNot")) {
        question.negated ^= word_in(test->text, "NotEq IsNot");
        question.constant = &test->children[1];
        test = test->children;
    }
    bool is_constant = !question.constant || question.constant->kind == NODE_TEXT ||
                       question.constant->kind == NODE_CONSTANT || question.constant->kind == NODE_ATTRIBUTE;
    const struct node *root = test;
    while (root && root->kind == NODE_ATTRIBUTE)
        root = root->children;
    question.tested = is_constant && root && root->kind == NODE_NAME ? test : NULL;
    return question;
}

static bool is_same(const struct node *a, const struct node *b)
{
    if (!a || !b || a->kind != b->kind || !g_str_equal(a->text, b->text))
        return a == b;
    return a->kind != NODE_ATTRIBUTE || is_same(a->children, b->children);
}

AbstractValue *facts_answer(const struct walk *walk, const struct node *test)
{
    struct question asked = question_of(test);

    for (const struct fact *fact = asked.tested ? walk->frame->facts : NULL; fact; fact = fact->outer) {
        struct question known = question_of(fact->test);
        bool holds = fact->truth != known.negated;

        if (!is_same(known.tested, asked.tested))
            continue;
        if (is_same(known.constant, asked.constant))
            return abstract_bool(holds != asked.negated);
        if (holds && known.constant && asked.constant && known.constant->kind == asked.constant->kind)
            return abstract_bool(asked.negated);
    }
    return &abstract_unknown;
}

static bool names(const struct node *target, const struct node *tested)
{
    NODE_EACH (part, target)
        if (target->kind == NODE_SEQUENCE && names(part, tested))
            return true;
    return is_same(target, tested) || (tested->kind == NODE_ATTRIBUTE && names(target, tested->children));
}

/* Counts the tests of it, and notes whether it is assigned. */
static size_t runs(struct walk *walk, const struct node *node, const struct node *tested, bool *assigned)
{
    size_t tests = node->kind == NODE_IF && is_same(question_of(node->children).tested, tested);
    bool assigns = node->kind == NODE_ASSIGN || node->kind == NODE_ANNOTATED || node->kind == NODE_AUGMENTED;

    walk->clock++;
    NODE_EACH (child, node) {
        if (child == node->children ? node->kind == NODE_LOOP : assigns)
            *assigned |= names(child, tested);
        tests += runs(walk, child, tested, assigned);
    }
    return tests;
}

static bool is_worth_a_split(struct walk *walk, const struct node *statement, const struct node *end)
{
    const struct node *tested = statement->kind == NODE_IF ? question_of(statement->children).tested : NULL;
    bool assigned = false;
    size_t later = 0;

    if (!tested || walk->splits >= SPLITS_MAX || !walk_may_descend(walk) ||
        facts_answer(walk, statement->children) != &abstract_unknown)
        return false;
    runs(walk, statement, tested, &assigned);
    for (const struct node *next = statement + 1; next < end && !assigned; next++)
        later += runs(walk, next, tested, &assigned);
    return later && !assigned;
}

static void read_from(struct walk *walk, const struct node *statement, const struct node *end)
{
    for (; statement < end && !walk->dead && !is_worth_a_split(walk, statement, end); statement++)
        walk_node(walk, statement);
    if (statement == end || walk->dead)
        return;
    struct fork fork = fork_begin(walk->memory);
    struct fact fact = {.outer = walk->frame->facts, .test = statement->children};

    walk->splits++;
    walk->frame->facts = &fact;
    for (int side = 0; side < 2; side++) {
        fact.truth = !side;
        read_from(walk, statement, end);
        walk_next_path(walk, &fork);
    }
    walk->frame->facts = fact.outer;
    walk->splits--;
    walk->dead = !fork_join(&fork);
}

void facts_read_block(struct walk *walk, const struct node *block)
{
    read_from(walk, block->children, block->children + block->count);
}
