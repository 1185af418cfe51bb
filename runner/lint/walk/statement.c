/* Control flow. */
#include "runner/lint/walk/subject.h"

void walk_next_path(struct walk *walk, struct fork *fork)
{
    if (!walk->dead)
        fork_record(fork);
    fork_rewind(fork);
    walk->dead = false;
}

static void leave_by(struct walk *walk, struct fork *fork)
{
    if (fork && !walk->dead)
        fork_record(fork);
    walk->dead = true;
}

static void meet_at(struct walk *walk, struct fork *fork)
{
    leave_by(walk, fork);
    walk->dead = !fork_join(fork);
}

static const struct node *last_of(const struct node *block)
{
    return block->kind == NODE_BLOCK && block->count ? &block->children[block->count - 1] : block;
}

static AbstractValue *read_if(struct walk *walk, const struct node *node)
{
    const struct node *test = node->children;
    size_t gates = walk->gates;
    AbstractValue *truth = abstract_truth(walk_node(walk, test));
    unsigned guards = walk->guards | (walk->gates != gates ? GUARD_IMPORT : 0);
    unsigned outer_guards = walk->guards;
    bool typing_only = walk->typing_only;
    struct fork fork = fork_begin(walk->memory);
    AbstractValue *result = NULL;

    if (truth != &abstract_unknown)
        walk_note_skip(walk);
    AbstractValue *assumed = facts_answer(walk, test);
    for (size_t side = 1; side <= 2; side++) {
        if (truth == abstract_bool(side == 2) || assumed == abstract_bool(side == 2))
            continue;
        walk->guards = guards;
        walk->typing_only = typing_only || (side == 1 && g_str_equal(test->text, "TYPE_CHECKING"));
        result = abstract_join(walk->memory, result, walk_node(walk, &node->children[side]));
        walk_next_path(walk, &fork);
    }
    walk->typing_only = typing_only;
    /* After `if old: return`, the rest of the function is the other side. */
    walk->guards = last_of(&node->children[1])->kind == NODE_RETURN ? guards : outer_guards;
    walk->dead = !fork_join(&fork);
    return result ? result : &abstract_unknown;
}

static void read_round(struct walk *walk, const struct node *loop, AbstractValue *element)
{
    struct frame *frame = walk->frame;
    struct fork *outer = frame->continues;
    struct fork continues = fork_begin(walk->memory);

    frame->continues = &continues;
    name_assign(walk, loop->children, element ? element : &abstract_unknown);
    walk_node(walk, &loop->children[2]);
    frame->continues = outer;
    meet_at(walk, &continues);
}

/* A second round sees what the first left behind. */
static void read_rounds(struct walk *walk, const struct node *loop, AbstractValue *source)
{
    bool is_while = loop->children->kind == NODE_ABSENT;

    for (size_t round = 0, notable = 0; round == 0 || (round == 1 && notable != walk->notable); round++) {
        struct fork fork = fork_begin(walk->memory);

        notable = walk->notable;
        if (round && !walk_may_descend(walk))
            break;
        fork_record(&fork);
        read_round(walk, loop, is_while ? NULL : container_element(walk, source));
        meet_at(walk, &fork);
    }
    walk->dead = is_while && loop->children[1].kind == NODE_CONSTANT && source == &abstract_true;
}

static void read_loop(struct walk *walk, const struct node *loop)
{
    AbstractValue *source = walk_node(walk, &loop->children[1]);
    struct fork *outer = walk->frame->breaks;
    struct fork breaks = fork_begin(walk->memory);
    bool is_for = loop->children->kind != NODE_ABSENT;

    if (is_for)
        subject_note_text_use(walk, source, &loop->children[1]);
    walk->frame->breaks = &breaks;
    if (is_for && sequence_can_unroll(walk, source)) {
        for (size_t i = 0; i < source->count && !walk->dead; i++)
            read_round(walk, loop, source->items[i]);
    } else {
        read_rounds(walk, loop, source);
    }
    walk->frame->breaks = outer;
    walk_node(walk, &loop->children[3]);
    meet_at(walk, &breaks);
}

static unsigned guards_of(AbstractValue *exceptions)
{
    static const struct {
        const char *names;
        unsigned guards;
    } table[] = {
        {"Exception BaseException", GUARD_JSON | GUARD_PYDANTIC | GUARD_IMPORT_HERE},
        {"ValueError", GUARD_JSON | GUARD_PYDANTIC},
        {"JSONDecodeError", GUARD_JSON},
        {"ValidationError", GUARD_PYDANTIC},
        {"AttributeError", GUARD_ATTRIBUTE},
        {"ImportError ModuleNotFoundError", GUARD_IMPORT},
    };
    unsigned guards = exceptions->kind == ABSTRACT_UNKNOWN ? table[0].guards : 0;

    for (size_t i = 0; exceptions->kind != ABSTRACT_CLASS && i < exceptions->count; i++)
        guards |= guards_of(exceptions->items[i]) & ~(exceptions->count > 1 ? GUARD_ATTRIBUTE : 0);
    for (size_t i = 0; exceptions->kind == ABSTRACT_EXTERNAL && i < G_N_ELEMENTS(table); i++)
        guards |= word_in(abstract_name(exceptions), table[i].names) ? table[i].guards : 0;
    return guards;
}

static bool ends_the_run(const struct node *statement)
{
    return statement->kind == NODE_RAISE ||
           (statement->kind == NODE_CALL && word_in(statement->children->text, "exit _exit quit"));
}

static bool lets_it_return(const struct node *node)
{
    return node->kind == NODE_RETURN || node->kind == NODE_YIELD || g_str_equal(node->text, "NotImplementedError");
}

bool walk_never_returns(AbstractValue *callee)
{
    if (callee->kind != ABSTRACT_FUNCTION)
        return callee->kind == ABSTRACT_EXTERNAL && word_in(callee->text, "exit quit sys.exit os._exit flask.abort");
    const struct node *body = &callee->node->children[PART_BODY];
    return ends_the_run(last_of(body)) && !node_any(body, lets_it_return);
}

static bool is_recovery(const struct node *node)
{
    return node->kind == NODE_RETURN || node->kind == NODE_JUMP;
}

/* What the handlers catch and go on from. One that only raises again lets it through, past the later ones too. */
static unsigned guards_of_handlers(struct walk *walk, const struct node *handlers)
{
    unsigned caught = 0;
    unsigned survived = 0;

    NODE_EACH (handler, handlers) {
        const struct node *body = &handler->children[1];
        unsigned guards = guards_of(walk_node(walk, handler->children));

        if (!ends_the_run(last_of(body)) || node_any(body, is_recovery))
            survived |= guards & ~caught;
        caught |= guards;
    }
    return survived;
}

static void read_handlers(struct walk *walk, const struct node *node)
{
    struct fork after = fork_begin(walk->memory);
    struct fork midway = fork_begin(walk->memory);
    unsigned outer = walk->guards;
    unsigned guards = guards_of_handlers(walk, &node->children[1]);
    size_t missing = walk->missing;

    fork_record(&midway);
    walk->guards = outer | guards;
    walk_node(walk, &node->children[0]);
    fork_record(&midway);
    bool imports_work = missing == walk->missing;
    walk->guards = outer | (imports_work ? 0 : guards & (GUARD_IMPORT | GUARD_IMPORT_HERE));
    walk_node(walk, &node->children[2]);
    walk_next_path(walk, &after);
    fork_join(&midway);
    NODE_EACH (handler, &node->children[1]) {
        struct fork start = fork_begin(walk->memory);

        /* A fallback import matters only if it is reached. */
        walk->guards = outer | (imports_work ? guards & (GUARD_IMPORT | GUARD_IMPORT_HERE) : 0);
        walk->dead = false;
        if (*handler->text)
            name_write(walk, handler->text, &abstract_unknown);
        walk_node(walk, &handler->children[1]);
        leave_by(walk, &after);
        fork_rewind(&start);
    }
    walk->guards = outer;
    walk->dead = !fork_join(&after);
}

static void read_try(struct walk *walk, const struct node *node)
{
    const struct node *finally = &node->children[3];
    struct frame *frame = walk->frame;
    struct fork *outer = frame->returns;
    struct fork returns = fork_begin(walk->memory);
    struct fork after = fork_begin(walk->memory);

    frame->returns = finally->count ? &returns : outer;
    read_handlers(walk, node);
    frame->returns = outer;
    if (!finally->count)
        return;
    walk_next_path(walk, &after);
    if (fork_join(&returns) && (!after.paths || walk_may_descend(walk))) {
        walk_node(walk, finally);
        leave_by(walk, outer);
    }
    walk->dead = !fork_join(&after);
    walk_node(walk, finally);
}

static void read_with(struct walk *walk, const struct node *node)
{
    unsigned outer = walk->guards;
    unsigned suppressed = 0;

    NODE_EACH (item, node->children) {
        AbstractValue *manager = walk_node(walk, item->children);
        AbstractValue *enter = class_attribute(walk, manager, "__enter__", item->children);

        if (!enter)
            enter = class_attribute(walk, manager, "__aenter__", item->children);
        if (manager->kind == ABSTRACT_FOREIGN && manager->inner)
            suppressed |= guards_of(manager->inner);
        name_assign(walk, &item->children[1], enter ? call_with(walk, enter, item->children, NULL) : manager);
    }
    struct fork fork = fork_begin(walk->memory);
    if (suppressed)
        fork_record(&fork);
    walk->guards |= suppressed;
    walk_node(walk, &node->children[1]);
    walk->guards = outer;
    meet_at(walk, &fork);
}

static void read_match(struct walk *walk, const struct node *node)
{
    walk_node(walk, node->children);
    struct fork fork = fork_begin(walk->memory);

    /* A pattern tells the subject's kinds apart, as isinstance() does. */
    NODE_EACH (each, &node->children[1]) {
        if (node->children->kind == NODE_NAME)
            name_write(walk, node->children->text, &abstract_unknown);
        walk_node(walk, each);
        walk_next_path(walk, &fork);
    }
    const struct node *last = last_of(&node->children[1]);
    walk->dead = !last->children[0].count && last->children[1].kind == NODE_ABSENT; /* after `case _` */
    meet_at(walk, &fork);
}

static AbstractValue *read_assignment(struct walk *walk, const struct node *node)
{
    size_t gates = walk->gates;
    AbstractValue *value = walk_node(walk, node->children);
    bool is_flag = value->kind == ABSTRACT_BOOL && walk->guards & GUARD_IMPORT;

    if (is_flag || (walk->gates != gates && (abstract_is_opaque(value) || value->kind == ABSTRACT_SEQUENCE)))
        value = &abstract_gate;
    if (node->kind == NODE_ANNOTATED && node->children->kind == NODE_ABSENT)
        return value;
    if (node->kind == NODE_ANNOTATED && value == &abstract_unknown && !walk->frame->class)
        value = annotation_sample(walk, walk->frame->scope, &node->children[2]);
    for (size_t i = 1; i < (node->kind == NODE_ANNOTATED ? 2 : node->count); i++)
        name_assign(walk, &node->children[i], value);
    return value;
}

static void read_return(struct walk *walk, const struct node *node)
{
    AbstractValue *value = node->children->kind == NODE_ABSENT ? &abstract_none : walk_node(walk, node->children);

    walk->frame->result = abstract_join(walk->memory, walk->frame->result, value);
    leave_by(walk, walk->frame->returns);
}

static void read_jump(struct walk *walk, const struct node *node)
{
    leave_by(walk, g_str_equal(node->text, "Break") ? walk->frame->breaks : walk->frame->continues);
}

static void read_raise(struct walk *walk, const struct node *node)
{
    walk_expression(walk, node);
    subject_note_raise(walk);
    walk->dead |= node->kind == NODE_RAISE;
}

AbstractValue *walk_node(struct walk *walk, const struct node *node)
{
    static void (*const statements[NODE_KINDS])(struct walk *, const struct node *) = {
        [NODE_BLOCK] = facts_read_block, [NODE_LOOP] = read_loop,
        [NODE_TRY] = read_try,           [NODE_WITH] = read_with,
        [NODE_MATCH] = read_match,       [NODE_RETURN] = read_return,
        [NODE_JUMP] = read_jump,         [NODE_RAISE] = read_raise,
        [NODE_ASSERT] = read_raise,      [NODE_GLOBAL] = name_declare_outer,
        [NODE_IMPORT] = module_import,   [NODE_FROM] = module_import,
    };
    static AbstractValue *(*const with_values[NODE_KINDS])(struct walk *, const struct node *) = {
        [NODE_IF] = read_if,
        [NODE_ASSIGN] = read_assignment,
        [NODE_ANNOTATED] = read_assignment,
        [NODE_FUNCTION] = function_define,
        [NODE_ASYNC_FUNCTION] = function_define,
        [NODE_CLASS] = class_define,
    };
    AbstractValue *value = &abstract_unknown;

    walk->clock++;
    walk->depth++;
    if (statements[node->kind])
        statements[node->kind](walk, node);
    else
        value = (with_values[node->kind] ? with_values[node->kind] : walk_expression)(walk, node);
    walk->depth--;
    walk->gates += abstract_find(value, ABSTRACT_GATE) != NULL;
    return value;
}

AbstractValue *walk_node_in(struct walk *walk, AbstractValue *scope, const struct node *node)
{
    AbstractValue *outer = walk->frame->scope;

    walk->frame->scope = scope;
    AbstractValue *value = walk_node(walk, node);
    walk->frame->scope = outer;
    return value;
}
