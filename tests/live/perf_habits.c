/* What a user of perf top types, and what a slip of the hand gets. */
#include "tests/support/reports.h"
#include "tui/options.h"
#include "tui/perf_options.h"

#define ON_STACKS "$VIEWER -i $SCRATCH/stacks "

static void write_stacks(void)
{
    must_run("printf '%%s\\n' 'web;main;serve;parse 500' 'web;main;serve;send 300' "
             "'web;main;rare 2' 'db;main;scan 150' 'db;main;parse 48' >$SCRATCH/stacks");
}

static bool parses(const char *arguments, struct options *options, struct error *error)
{
    g_autofree char *line = g_strconcat("viewer ", arguments, NULL);
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);
    *error = (struct error){0};
    return options_parse(options, (int)g_strv_length(argv), argv, error);
}

/* Those of perf 6.1 and 7.2, short and long. */
TEST(every_option_of_perf_top_works_or_says_what_to_use)
{
    g_auto(GStrv) working = g_strsplit(
        "-a|--all-cpus|-c 9|--count 9|-C 0|--cpu 0|-d 1|--delay 1|-E 9|--entries 9|-e cs|--event "
        "cs|"
        "-F 9|--freq 9|-g|-G a|--cgroup a|-H|--hierarchy|--no-inherit|-K|--hide_kernel_symbols|-k "
        "a|"
        "--vmlinux a|-M intel|--disassembler-style intel|-m 8|--mmap-pages 8|-n|--show-nr-samples|"
        "-p 1|--pid 1|-s dso|--sort dso|-t 1|--tid 1|-U|--hide_user_symbols|-u a|--uid a|-z|--zero|"
        "--all-cgroups|--call-graph fp|--children|--no-children|--comms a|--demangle-kernel|"
        "--no-demangle|--dsos a|-e a:b --filter a|--force|--kallsyms a|--max-stack 9|--namespaces|"
        "--no-bpf-event|--num-thread-synthesize 2|--percent-limit 1|--percentage relative|"
        "--pfm-events a|--proc-map-timeout 9|--raw-trace|--show-total-period|--source|--stdio|"
        "--symbols a|--tui",
        "|", -1);
    g_auto(GStrv) refused = g_strsplit(
        "-b|--branch-any|-D|--dump-symtab|-f 9|--count-filter=9|-i|-i -a|-j any|--branch-filter "
        "any|"
        "-r 1|--realtime 1|-v|--verbose|-w 9,9|--column-widths 9|--addr2line a|--asm-raw|"
        "--branch-history|--fields dso|--group|--group-sort-idx 1|--ignore-callees a|--objdump a|"
        "--overwrite|--percentage absolute|--prefix a|--prefix-strip 1|--show-on-off-events|"
        "--no-source|--stitch-lbr|--switch-off a|--switch-on a|--sym-annotate a|--call-graph lbr",
        "|", -1);
    struct options options;
    struct error error;
    for (char **arguments = working; *arguments; arguments++)
        check(parses(*arguments, &options, &error), "%s: %s", *arguments, error.message);
    for (char **arguments = refused; *arguments; arguments++) {
        check(!parses(*arguments, &options, &error), "%s is accepted", *arguments);
        require(error.usage && *error.remedy);
        assert_lacks(error.message, "unknown");
        assert_lacks(error.remedy, "--help");
    }
    const char *manual = read_file("docs/from-perf.md");
    for (const struct perf_option *option = perf_options; option->name; option++) {
        g_autofree char *name = g_strconcat("`--", option->name, NULL);
        assert_contains(manual, name);
    }
}

TEST(call_graph_takes_its_words_in_any_order)
{
    struct options options;
    struct error error;
    require(parses("--call-graph callee,2,dwarf,4096,fractal,7,address,period", &options, &error));
    require(options.capture.stacks.mode == STACKS_WHOLE && options.capture.stacks.copy == 4096);
    require(options.call_graph.style == CALLS_FRACTAL && options.call_graph.from_callees);
    require(options.call_graph.threshold == 2 && options.call_graph.limit == 7);
    require(parses("--call-graph fp,g,0.5,caller", &options, &error));
    require(options.capture.stacks.mode == STACKS_POINTERS && !options.call_graph.from_callees);
    require(parses("-g --call-graph none", &options, &error));
    require(options.capture.stacks.mode == STACKS_NONE);
    require(parses("--children", &options, &error) && options.capture.stacks.mode == STACKS_WHOLE);
    require(!parses("--call-graph graph,101", &options, &error));
    require(!parses("--call-graph graph,1,2,3", &options, &error));
    require(!parses("--call-graph ,", &options, &error));
}

TEST(call_graph_chooses_the_calls_of_a_text_report)
{
    write_stacks();
    const char *tree = must_run(ON_STACKS "--stdio --call-graph graph,0.5,caller | sed '1,/^$/d'");
    assert_contains(tree, "then its callees");
    assert_contains(tree, " 80.0%            serve\n 50.0%   50.0%     parse\n");
    assert_lacks(tree, "rare");
    assert_contains(must_run(ON_STACKS "--stdio --call-graph graph,0 | sed '1,/^$/d'"), "rare");
    assert_lacks(must_run(ON_STACKS "--stdio --call-graph graph,0,1 | sed '1,/^$/d'"), "send");
    assert_contains(must_run(ON_STACKS "--stdio --call-graph fractal"),
                    " 62.5%   50.0%     parse\n");
    assert_contains(must_run(ON_STACKS "--stdio --call-graph folded,callee"),
                    " 50.0%  parse;serve;main");
}

TEST(figures_among_the_sort_keys_show_and_order_the_rows)
{
    write_stacks();
    assert_contains(must_run(ON_STACKS "--stdio -s overhead,sym | sed -n '/Symbol/{n;p}'"),
                    "parse");
    assert_contains(must_run(ON_STACKS "--stdio --children | sed -n '/Symbol/{n;p}'"), "main");
    assert_contains(must_run(ON_STACKS "--stdio -s overhead_children | sed -n '/Symbol/{n;p}'"),
                    "main");
    assert_lacks(must_run(ON_STACKS "--stdio --children --no-children"), "Total");
    assert_contains(must_run(ON_STACKS "--stdio -s sample,period,sym"),
                    "Samples         Weight  Symbol");
    assert_contains(must_run(ON_STACKS "--stdio --show-total-period -s sym"), " 548  parse");
    assert_contains(must_run(ON_STACKS "--format csv -s tgid"), "time,event,pid,process,");
    assert_contains(must_run(ON_STACKS "--format csv -s +comm"), "time,event,dso,symbol,comm,");
}

TEST(a_hierarchy_has_subtotals_in_every_report)
{
    write_stacks();
    assert_contains(must_run(ON_STACKS "--stdio -H -s comm,sym --no-children -E 2"),
                    "  Self  Thread / Symbol\n"
                    " 80.2%  web\n"
                    " 50.0%     parse\n"
                    " 30.0%     send\n"
                    " 19.8%  db\n"
                    " 15.0%     scan\n"
                    "  4.8%     parse\n");
    struct json_object *report = report_of(ON_STACKS "--format json -H -s comm,sym");
    assert_near(sum_of(report, "percent", ""), 100, 0.01);
    assert_near(number_at(report, "/events/0/subtotals/0/percent"), 80.2, 0.01);
    assert_near(number_at(report, "/events/0/subtotals/1/weight"), 198, 0);
    assert_string_equal(must_run(ON_STACKS "--format csv -H -s comm,sym | sort"),
                        must_run(ON_STACKS "--format csv -s comm,sym | sort"));
}

TEST(a_typo_gets_the_nearest_name)
{
    static const char *const cases[][2] = {{"--hierachy", "--hierarchy"},
                                           {"--callgraph=fp", "--call-graph"},
                                           {"--sotr dso", "--sort"},
                                           {"-stdio", "--stdio"},
                                           {"--hide-kernel-symbols", "--hide_kernel_symbols"},
                                           {"-Z", "-z"},
                                           {"--format jsno", "json"},
                                           {"--call-graph dwraf", "dwarf"},
                                           {"-s comm,symbl", "symbol"},
                                           {"-e sampels", "samples"}};
    write_stacks();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run(ON_STACKS "%s", cases[i][0]);
        g_autofree char *advice = g_strconcat("the nearest is ", cases[i][1], NULL);
        assert_contains(outcome.err, advice);
        assert_int_equal(outcome.status, 2);
    }
    assert_lacks(run("$VIEWER --xyzzy").err, "nearest");
    assert_contains(run("$VIEWER -g caller").err, "use --call-graph caller");
}

TEST(a_file_is_what_its_extension_says)
{
    write_stacks();
    static const char *const refused[] = {"x.html", "x.PNG", "x.json.gz", "perf.data"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        struct outcome outcome = run(ON_STACKS "-o $SCRATCH/%s", refused[i]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "use -");
        must_run("[ ! -e $SCRATCH/%s ]", refused[i]);
    }
    assert_contains(must_run(ON_STACKS "-o $SCRATCH/x.SVG && cat $SCRATCH/x.SVG"), "<svg");
    assert_contains(must_run(ON_STACKS "-o $SCRATCH/x.log && cat $SCRATCH/x.log"), "Symbol");
    assert_contains(must_run(ON_STACKS "--format svg -o $SCRATCH/x.html && cat $SCRATCH/x.html"),
                    "<svg");
}

TEST(the_help_fits_a_terminal_and_its_examples_are_valid)
{
    g_auto(GStrv) lines = g_strsplit(must_run("$VIEWER --help; $VIEWER --keys"), "\n", -1);
    size_t examples = 0;
    for (char **line = lines; *line; line++) {
        check(g_utf8_strlen(*line, -1) <= 80, "too wide: %s", *line);
        if (!g_str_has_prefix(*line, "  viewer "))
            continue;
        *strstr(*line + 2, "  ") = '\0';
        g_auto(GStrv) argv = NULL;
        int argc;
        struct options options;
        struct error error;
        require(g_shell_parse_argv(*line, &argc, &argv, NULL));
        check(options_parse(&options, argc, argv, &error), "%s: %s", *line, error.message);
        examples++;
    }
    require(examples >= 5);
}
