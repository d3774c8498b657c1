#!/bin/busybox sh
# The first process of an emulated machine that has Debian's interpreters and VMs.
. /common.sh
export PATH=/bin:/usr/bin:$(echo /usr/lib/jvm/java-17-*/bin)
sysctl -qw kernel.perf_event_paranoid=2
user=root

child_of() { cat /proc/$1/task/*/children; }

# start COMMAND runs a workload as $user in place of the last, and waits until it is ready.
start() {
    [ -z "$workload" ] || kill -9 $workload $(child_of $workload)
    : >/tmp/said
    su $user -c "PATH=$PATH exec $*" >/tmp/said 2>&1 &
    workload=$! pid=$!
    until grep -q ready /tmp/said; do
        kill -0 $pid 2>/dev/null || { cat /tmp/said; return; }
        sleep 0.5
    done
}

watch() { su $user -c "viewer -F 199 -e cpu-clock --duration 7 -p $pid $*" 2>/tmp/notes; }
# Leaves out the start, since the verifier and the reading of tables take seconds under emulation.
watch_late() {
    rm -f /tmp/run.pb.gz
    watch $1 -o /tmp/run.pb.gz
    viewer -i /tmp/run.pb.gz --time 3,7 $2 2>/dev/null
}

# Each leaves lines in /tmp/profile that end in a count.
stacks() {
    : >/tmp/profile
    for _ in 1 2 3; do # a busy host gives few samples
        watch_late -g "--format folded $*" >>/tmp/profile
        awk '{ all += $NF } END { exit all < 500 }' /tmp/profile && break
    done
}
waits() { watch --off-cpu --format folded >/tmp/profile; }
rows() {
    watch_late '' "--format csv -s sym,srcline $*" |
        awk -F, 'NR > 1 { print $3 "," $4, $6 }' >/tmp/profile
}

# expect NAME LEAST MOST PATTERN AMONG: of the counts that match AMONG, PATTERN has such a percentage.
expect() {
    share=$(PATTERN=$4 AMONG=$5 awk -v least=$2 -v most=$3 '
        $0 ~ ENVIRON["AMONG"] { all += $NF; if ($0 ~ ENVIRON["PATTERN"]) part += $NF }
        END {
            share = all ? 100 * part / all : 0
            printf "%.1f%% of %d", share, all
            exit all < 20 || share < least || share > most
        }' /tmp/profile) && { pass "$1: $share"; return; }
    # The largest of the lines that are to blame, by their ends.
    grep -E -- "$5" /tmp/profile | grep -E $([ $2 = 0 ] || echo -v) -- "$4" |
        awk '{ print $NF, substr($0, length > 350 ? length - 350 : 1) }' | sort -rn |
        cat - /tmp/notes >/tmp/out
    fail "$1: $share"
}
line_of() { grep -n "$2" "/$1" | sed "s/:.*//; s/^/$1:/"; }

start python3.11 /scenes.py lines
rows
expect 'Python, a line' 90 100 "^lines,$(line_of scenes.py 'the hot line') " .
start python3.11 /scenes.py splits
stacks
expect 'Python, half' 45 55 ';splits;Basket.total;burn' ';burn'
expect 'Python, three tenths' 25 35 ';splits;größe_λ;burn' ';burn'
expect 'Python, a fifth' 15 25 ';splits;splits.<locals>.<lambda>;burn' ';burn'
expect 'Python, whole stacks' 99 100 '^[^;]*;_start;.*;<module>;splits' .
start python3.11 /scenes.py alternating
stacks
expect 'Python, impossible stacks' 0 0 ';left.*;right|;right.*;left|;alternating;(left|right)_' ';alternating'
start python3.11 /scenes.py callbacks
stacks
expect 'Python called from C' 99 100 ';_start;.*;sort_in_c;.*qsort.*;compare;spin' ';spin'
start python3.11 /scenes.py collecting
stacks
expect "Python's collector" 90 100 ';collect;(.garbage collector.|Cycle.__del__)' .
start python3.11 /scenes.py contending
stacks
expect 'Python, a second thread' 25 75 ';Thread._bootstrap_inner;Thread.run;contend;spin' ';spin'
waits
expect 'Python, a wait for the GIL' 99 100 'waiting for the GIL' ';contend;.*futex_wait'
expect 'Python, a sleep' 0 0 GIL ';doze;.*nanosleep'
start python3.11 /scenes.py forking
pid=$(child_of $pid)
stacks
expect 'Python, a forked child' 99 100 ';Thread.run;fork;in_child;contend' .

user=user
start python3.11 /scenes.py lines
rows -e approximate
expect 'Python without privileges' 90 100 "^lines,$(line_of scenes.py 'the hot line') " .
start python3.11 /scenes.py forking
pid=$(child_of $pid)
stacks -e approximate
expect 'Python without privileges, a forked child' 95 100 ';Thread.run;fork;in_child;contend' .
user=root

# The main thread is "java", and starts in the launcher's library.
WHOLE='^java;.*libc[^;]*;.*(libjli|JavaMain).*;com.shop.Shop.main'
for mode in -Xint -XX:TieredStopAtLevel=1 -XX:-TieredCompilation; do
    start java $mode -cp / com.shop.Shop split
    rows
    expect "Java $mode, a line" 80 100 "^com.shop.Shop.grind,$(line_of Shop.java '// hot') " Shop
    stacks
    expect "Java $mode, three quarters" 70 80 'Shop.split;com.shop.Shop.price;com.shop.Shop.grind' 'Shop.grind'
    start java $mode -cp / com.shop.Shop calls
    stacks
    expect "Java $mode, whole stacks" 99 100 "$WHOLE;com.shop.Shop.calls" '^java;'
done
start java -cp / com.shop.Shop initialiser
stacks
expect 'Java called from the JVM' 99 100 "$WHOLE;.*Stock.<clinit>" '^java;'
start java -cp / com.shop.Shop sleep
waits
expect 'Java, a sleep' 99 100 "$WHOLE;com.shop.Shop.nap;java.lang.Thread.sleep;" '^java;.*futex_wait.*'
user=user
start java -cp / com.shop.Shop calls
stacks
expect 'Java without privileges' 99 100 "$WHOLE;com.shop.Shop.calls" '^java;'
user=root

start php8.2 /scenes.php split
rows
expect 'PHP, a line' 90 100 "count_to,$(line_of scenes.php '// counting') " .
stacks
expect 'PHP, three quarters' 70 80 ';_start;.*split;Shop.Basket::total;Shop.count_to' count_to

start node /scenes.js splits
rows
expect 'Node, a function' 90 100 '^spin,' .
stacks
expect 'Node, half' 45 55 ';round;[^;]*total;spin' ';spin'
expect 'Node, whole stacks' 99 100 ';_start;.*;splits;repeat' ';spin'
start node /scenes.js closures
stacks
expect 'Node, impossible stacks' 0 0 ';left.*;right|;right.*;left' ';(left|right)'
expect 'Node, whole stacks of short calls' 97 100 ';_start;.*;closures;repeat' ';(left|right)'

finish
