# Turns the output of --help into the options of the manual page.
NR <= 2 || !NF { next }
{ gsub(/-/, "\\-") }
/^ / {
    match($0, /^ +(\\-., )?[^ ]+( [][A-Z,.]+ )?/)
    usage = substr($0, 1, RLENGTH)
    help = substr($0, RLENGTH + 1)
    gsub(/^ +| +$/, "", usage)
    sub(/^ +/, "", help)
    print ".TP\n.B " usage "\n" help
    next
}
/:$/ { print ".SS " substr($0, 1, length($0) - 1); next }
{ print ".PP\n" $0 }
