# Turns the output of --help or --keys into sections of the manual page. What precedes the first
# heading is left out. The examples go to the end, and `section` names the rest.
function emit(text) {
    if (in_examples)
        examples = examples text "\n"
    else
        print text
}
BEGIN { print ".SH " section }
!NF { has_begun = 1; next }
!has_begun { next }
{ gsub(/-/, "\\-"); gsub(/'/, "\\(aq") }
/^[^ ].*:$/ {
    in_examples = $0 == "Examples:"
    emit(in_examples ? ".SH EXAMPLES" : ".SS " substr($0, 1, length($0) - 1))
    next
}
/^       / { sub(/^ +/, ""); emit("\\&" $0); next }
/^ / {
    sub(/^ +/, "")
    gap = index($0 "  ", "  ")
    text = substr($0, gap)
    sub(/^ +/, "", text)
    emit(".TP\n.B " substr($0, 1, gap - 1))
    if (text != "")
        emit("\\&" text)
    next
}
{ emit(".PP\n" $0) }
END { printf "%s", examples }
