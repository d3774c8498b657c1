/* Java's frames in Debian's JDK: a real server, and what does not depend on the version. */
#include "tests/support/java.h"

#define JETTY                                                                                      \
    "$(printf '/usr/share/java/%s.jar:' servlet-api jetty9-server jetty9-servlet jetty9-util "     \
    "jetty9-util-ajax jetty9-http jetty9-io jetty9-security)$SCRATCH"

TEST(stacks_are_whole_in_jetty_under_load)
{
    if (!g_file_test("/usr/share/java/jetty9-server.jar", G_FILE_TEST_EXISTS))
        test_skip("Jetty is not installed");
    compile_java("Store.java", "-cp " JETTY);
    int pid = start_ready("java -Xmx128m -XX:-UsePerfData -cp %s Store", JETTY);
    const char *target = format("-g -F 1000 -p %d", pid);
    expect_whole_stacks(target, "call_helper[^;]*;java.lang.Thread.run;org.eclipse.jetty", "^qtp");
    fold_until(target, "HttpServlet.service;Store.doGet;Store.list", 1);
}

TEST_BOTH_WAYS(the_interpreter_is_charged_to_its_method_and_calls_from_the_jvm_are_followed)
{
    compile_java("Shop.java", "");
    struct child *shop = start_shop(as, "-Xint", "initialiser");
    const char *stack =
        IN_MAIN "com.shop.Shop\\$Stock.<clinit>;com.shop.Shop.tax;com.shop.Shop.grind";
    EVER_LONGER (milliseconds, 400, "the stacks are not right") {
        const char *stacks =
            must_run("%s " FOLDED "-K -p %d --duration %dms", as, shop->pid, milliseconds);
        struct json_object *flat =
            report_of("%s " PROFILE "-K -p %d --duration %dms", as, shop->pid, milliseconds);
        if (count_matching(stacks, stack) > 0.9 * count_matching(stacks, "^java;") &&
            sum_of(flat, "samples", "symbol=com.shop.Shop.grind") >
                0.5 * number_at(flat, "/events/0/samples"))
            break;
    }
}

TEST(a_jvm_that_is_not_hotspot_gets_a_note)
{
    needs_sampling();
    must_run(
        "echo 'void spin(void) { for (;;) {} }' | gcc -xc -shared -fPIC -o $SCRATCH/libjvm.so - &&"
        "echo 'int puts(const char *), fflush(void *); void spin(void);"
        "int main(void) { puts(\"ready\"); fflush(0); spin(); }' |"
        "gcc -xc - -xnone $SCRATCH/libjvm.so -o $SCRATCH/other");
    int pid = start_ready("$SCRATCH/other");
    EVER_LONGER (milliseconds, 300, "there is no note") {
        if (strstr(must_run("$VIEWER -p %d --duration %dms", pid, milliseconds),
                   "use HotSpot from JDK 11 to 25"))
            break;
    }
}
