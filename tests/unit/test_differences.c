#include "tests/unit/unit.h"

#include "core/json.h"
#include "runner/versions/differences.h"
#include "runner/versions/observation.h"

/* Every run is from 12:00:00 to 12:00:02 UTC on 2026-06-01. */
static const struct run_time run_time = {1780315200LL * G_USEC_PER_SEC, 1780315202LL * G_USEC_PER_SEC};

/* `runs` is a list of evidence, in JSON with ' for ". */
static struct side_runs side_of(const char *runs, const char *folder)
{
    g_autofree char *json = g_strdelimit(g_strdup_printf("[%s]", runs), "'", '"');
    g_autoptr(Value) list = json_parse(json, strlen(json), NULL);
    g_autoptr(Value) folders = value_new_list();
    struct side_runs side = {};

    assert_non_null(list);
    value_append_take(folders, value_new_string(folder));
    VALUE_EACH (evidence, list) {
        side.times[side.count] = run_time;
        side.observations[side.count++] = observation_new(evidence, folders);
    }
    return side;
}

static GPtrArray *find(const char *old_runs, const char *new_runs)
{
    struct side_runs old = side_of(old_runs, "/envs/old");
    struct side_runs new = side_of(new_runs, "/envs/new");
    GPtrArray *found = differences_find(&old, &new);

    side_runs_clear(&old);
    side_runs_clear(&new);
    return found;
}

/* The summaries of what is not noise, a line each. */
static void assert_differences(const char *old_runs, const char *new_runs, const char *expected)
{
    g_autoptr(GPtrArray) all = find(old_runs, new_runs);
    g_autoptr(GString) summaries = g_string_new(NULL);

    EACH (const struct found_difference, found, all)
        if (!found->is_noise)
            g_string_append_printf(summaries, "%s%s", summaries->len ? "\n" : "", found->difference->summary);
    assert_string_equal(g_strdelimit(summaries->str, "\"", '\''), expected);
}

#define OUT(text) "{'stdout': '" text "'}"
#define CALL(request) "{'path': '/api/chat', 'request': {" request "}}"
#define CALLS(...) "{'calls': [" __VA_ARGS__ "]}"
#define SAYS(text) CALL("'messages': [{'role': 'user', 'content': '" text "'}]")

TEST(what_differs_between_runs_of_the_old_side_is_noise_and_the_rest_of_its_line_is_not)
{
    assert_differences(OUT("id f3a1 ok") "," OUT("id 77bc ok"), OUT("id 09de ok") "," OUT("id c0de ok"), "");
    assert_differences(OUT("id f3a1 ok") "," OUT("id 77bc ok"), OUT("id 09de bad") "," OUT("id c0de bad"),
                       "stdout: ok is now bad");
    assert_differences(OUT("id=f3a1") "," OUT("id=77bc"), OUT("id=09de (cached)") "," OUT("id=c0de (cached)"),
                       "stdout: … is now '… (cached)'");
    assert_differences(OUT("id=f3a1;") "," OUT("id=77bc;"), OUT("id=;") "," OUT("id=;"), "stdout: drops …");
    assert_differences(OUT("a\\nb\\n") "," OUT("a\\nretry\\nb\\n"), OUT("a\\nretry\\nb\\n"), "");
}

TEST(a_steady_word_in_the_place_of_one_that_varied_has_changed)
{
    assert_differences(OUT("id f3a1") "," OUT("id 77bc"), OUT("id None") "," OUT("id None"), "stdout: … is now None");
    assert_differences(CALLS(CALL("'id': 'f3a1'")) "," CALLS(CALL("'id': '77bc'")),
                       CALLS(CALL("'id': 'none'")) "," CALLS(CALL("'id': 'none'")), "id: … is now none");
    assert_differences(OUT("heads") "," OUT("tails"), OUT("tails") "," OUT("tails"), "");
}

TEST(a_change_among_lines_that_come_in_any_order_is_found)
{
    const char *old = OUT("ann ok\\nbob ok\\ncy ok\\n") "," OUT("cy ok\\nann ok\\nbob ok\\n");

    assert_differences(old, OUT("bob ok\\ncy ok\\nann ok\\n") "," OUT("ann ok\\ncy ok\\nbob ok\\n"), "");
    assert_differences(old, OUT("ann ok\\nbob ok\\ncy bad\\n") "," OUT("cy bad\\nann ok\\nbob ok\\n"),
                       "stdout: ok is now bad");
    assert_differences(old, OUT("ann ok\\nbob ok\\n") "," OUT("bob ok\\nann ok\\n"), "stdout: drops 'cy ok\\n'");
    assert_differences(OUT("in 0.0s") "," OUT("in 0.0s"), OUT("in 0.1s") "," OUT("in 0.2s"), "");
    assert_differences(OUT("a b\\nin 0.1s") "," OUT("a b\\nin 0.1s"), OUT("a\\nb\\nin 0.2s") "," OUT("a\\nb\\nin 0.2s"),
                       "stdout: ' ' is now '\\n'");
}

TEST(noise_is_not_called_a_change_of_order)
{
    g_autoptr(GPtrArray) all = find(OUT("id f3a1") "," OUT("id 77bc"), OUT("id 09de") "," OUT("id c0de"));

    assert_string_equal(((struct found_difference *)all->pdata[0])->difference->summary, "stdout: … is now …");
}

TEST(short_values_with_different_labels_are_different_findings)
{
    assert_differences(OUT("_valid: True\\n-\\n-\\n_safe: True\\n-\\n-\\n7 _safe: True"),
                       OUT("_valid: False\\n-\\n-\\n_safe: False\\n-\\n-\\n7 _safe: False"),
                       "stdout: True is now False\nstdout: True is now False");
}

TEST(what_one_run_of_the_new_side_agrees_with_has_not_changed)
{
    assert_differences(OUT("heads") "," OUT("heads"), OUT("tails") "," OUT("heads"), "");
    assert_differences(OUT("a\\n") "," OUT("a\\n"), OUT("a\\nb\\n") "," OUT("a\\n"), "");
    assert_differences(OUT("key 1") "," OUT("key 1"), OUT("key 5e2") "," OUT("key 9f1"), "stdout: 1 is now …");
}

TEST(a_reading_of_the_clock_is_noise_even_if_two_runs_share_it)
{
    assert_differences(OUT("=== 12:00:00-INFO <A at 0x7f0011223344> 1780315200.25 in 0.52s"),
                       OUT("=== 12:00:01-INFO <A at 0x7f9911223000> 1780315201.75 in 1.20s"), "");
    assert_differences(OUT("=== 12:00:00-INFO"), OUT("=== 12:00:01-WARNING"), "stdout: INFO is now WARNING");
    assert_differences(OUT("gemma12:00b"), OUT("gemma12:00c"), "stdout: gemma12:00b is now gemma12:00c");
    assert_differences(OUT("2026-06-01T12:00:00.5Z 11:59"), OUT("2026-06-01T12:00:02Z 12:00"),
                       "stdout: 11:59 is now …");
    assert_differences(OUT("opens 09:10:00"), OUT("opens 09:20:00"), "stdout: 09:10:00 is now 09:20:00");
    assert_differences(OUT("timeout 30.0s"), OUT("timeout 60.0s"), "stdout: 30.0s is now 60.0s");
    assert_differences(OUT("took 0.5s"), OUT("took forever"), "stdout: … is now forever");
    assert_differences(CALLS(SAYS("wait 1s")), CALLS(SAYS("wait 2s")), "messages[].content: 1s is now 2s");
}

TEST(an_environment_s_paths_and_a_library_s_frames_are_no_difference)
{
    assert_differences(
        OUT("Traceback\\n  File \\\"/envs/old/a.py\\\", line 1, in f\\n    x()\\nE: /envs/old/b.py:7"),
        OUT("Traceback\\n  File \\\"/envs/new/c.py\\\", line 9, in g\\n    y()\\n    ^^^\\nE: /envs/new/b.py:8"), "");
    assert_differences(
        OUT("\\u001b[31mdone\\u001b[0m\\n  0%|  | 0/2 [00:00<?, ?it/s]\\r 50%|# | 1/2 [00:01<00:00, 4it/s]\\n"),
        OUT("done\\n"), "");
    assert_differences(OUT("a\\u0000b"), OUT("a\\u0000c"), "stdout: b is now c");
}

TEST(calls_are_paired_by_content_in_any_order)
{
    assert_differences(CALLS(SAYS("Is it short?") "," SAYS("Is it polite?")),
                       CALLS(SAYS("Is it polite?") "," SAYS("Is it short?")), "");
    assert_differences(CALLS(SAYS("Is it short? Say yes") "," SAYS("Is it polite? Say yes")),
                       CALLS(SAYS("Is it polite? Answer yes") "," SAYS("Is it short? Answer yes")),
                       "messages[].content: Say is now Answer");
    assert_differences(CALLS(SAYS("a")), CALLS(SAYS("a") "," SAYS("a")), "calls to the model: 1 is now 2");
}

TEST(one_change_reads_the_same_wherever_it_shows)
{
    assert_differences(OUT("a=[], c=[]\\nM(a=[], c=[])"),
                       OUT("a=[], recorded_audio=[], c=[]\\nM(a=[], recorded_audio=[], c=[])"),
                       "stdout: adds 'recorded_audio=[], '");
    assert_differences(
        CALLS(SAYS("Rule: be short") "," SAYS("Rule: use jargon")),
        CALLS(SAYS("use jargon; be short\\n\\nRule: use jargon") "," SAYS("use jargon; be short\\n\\nRule: be short")),
        "messages[].content: adds 'use jargon; be short\\n\\n'");
}

TEST(a_request_is_compared_member_by_member)
{
    assert_differences(CALLS(CALL("'model': 'g4.1:3b', 'n': 1, 'stop': ''")),
                       CALLS(CALL("'n': '1', 'model': 'g4.2:3b', 'options': {'think': false}")),
                       "model: g4.1:3b is now g4.2:3b\nn: 1 is now '1'\nstop: drops ''\noptions: adds {'think':false}");
    assert_differences(CALLS(CALL("'properties': {'a': {}, 'b': {}}")), CALLS(CALL("'properties': {'b': {}, 'a': {}}")),
                       "properties: the order has changed");
    assert_differences(CALLS(CALL("'messages': [{'a': 1}, {'b': 2}]")), CALLS(CALL("'messages': [{'b': 2}, {'a': 1}]")),
                       "messages: ordered is now 'reordered as 2, 1'");
    assert_differences(CALLS(CALL("'messages': [{'a': 1}]")), CALLS(CALL("'messages': [{'b': 2}, {'a': 1}]")),
                       "messages[]: adds {'b':2}");
}

TEST(what_follows_from_a_new_exception_is_left_out)
{
    g_autoptr(GPtrArray) all =
        find("{'exit': 0, 'stdout': 'done', 'calls': [" SAYS("a") "]}",
             "{'exit': 1, 'stdout': '', 'raised': {'type': 'KeyError', 'message': 'x', 'at': 'app.py:3'}}");
    const struct difference *only = ((struct found_difference *)all->pdata[0])->difference;

    assert_int_equal(all->len, 1);
    assert_true(only->breaks);
    assert_string_equal(only->summary, "now raises KeyError: x");
    assert_string_equal(only->at, "app.py:3");
    assert_differences("{'exit': 0}", "{'exit': 'killed by SIGSEGV'}", "exit: 0 is now '\\'killed by SIGSEGV\\''");
}

TEST(warnings_are_a_set)
{
    assert_differences("{'warnings': [{'type': 'A', 'message': 'x'}, {'type': 'B', 'message': 'y'}]}",
                       "{'warnings': [{'type': 'C', 'message': 'z'}, {'type': 'A', 'message': 'x'}]}",
                       "no longer warns B: y\nnow warns C: z");
}

TEST(a_change_in_a_long_noisy_log_is_found)
{
    GString *logs[4];

    for (int run = 0; run < 4; run++) {
        logs[run] = g_string_new("{'stdout': '");
        for (int line = 0; line < 5000; line++)
            g_string_append_printf(logs[run], "job %d-%d %s\\n", run, line, run >= 2 && line == 2500 ? "lost" : "done");
        g_string_append(logs[run], "'}");
    }
    g_string_append_printf(logs[0], ",%s", logs[1]->str);
    g_string_append_printf(logs[2], ",%s", logs[3]->str);
    assert_differences(logs[0]->str, logs[2]->str, "stdout: done is now lost");
    for (int run = 0; run < 4; run++)
        g_string_free(logs[run], true);
}

TEST(excerpts_are_never_alike_and_are_cut_between_words)
{
    g_autofree char *padding = g_strnfill(5000, 'x');
    g_autofree char *old = g_strdup_printf(OUT("%s %s1"), padding, padding);
    g_autofree char *new = g_strdup_printf(OUT("%s %s2"), padding, padding);
    g_autoptr(GPtrArray) all = find(old, new);
    const struct difference *only = ((struct found_difference *)all->pdata[0])->difference;
    g_autofree char *opening = text_opening("one two\\u00e9 three", 10);

    assert_string_not_equal(only->old, only->new);
    assert_contains(only->old, "<5001 bytes, ");
    assert_string_equal(opening, "one two…");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_differs_between_runs_of_the_old_side_is_noise_and_the_rest_of_its_line_is_not),
        cmocka_unit_test(a_steady_word_in_the_place_of_one_that_varied_has_changed),
        cmocka_unit_test(a_change_among_lines_that_come_in_any_order_is_found),
        cmocka_unit_test(noise_is_not_called_a_change_of_order),
        cmocka_unit_test(short_values_with_different_labels_are_different_findings),
        cmocka_unit_test(what_one_run_of_the_new_side_agrees_with_has_not_changed),
        cmocka_unit_test(a_reading_of_the_clock_is_noise_even_if_two_runs_share_it),
        cmocka_unit_test(an_environment_s_paths_and_a_library_s_frames_are_no_difference),
        cmocka_unit_test(calls_are_paired_by_content_in_any_order),
        cmocka_unit_test(one_change_reads_the_same_wherever_it_shows),
        cmocka_unit_test(a_request_is_compared_member_by_member),
        cmocka_unit_test(what_follows_from_a_new_exception_is_left_out),
        cmocka_unit_test(warnings_are_a_set),
        cmocka_unit_test(a_change_in_a_long_noisy_log_is_found),
        cmocka_unit_test(excerpts_are_never_alike_and_are_cut_between_words),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
