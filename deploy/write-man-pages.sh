#!/usr/bin/env bash
# Turns each program's --help, and that of each command which it lists, into a man page.
#
#   deploy/write-man-pages.sh FOLDER VERSION PROGRAM...
set -euo pipefail

folder=$1 version=$2
shift 2
export ARGP_HELP_FMT=rmargin=1000,no-dup-args-note

# write_page NAME SEE_ALSO PROGRAM [COMMAND]
write_page() {
    local name=$1 see_also=$2 summary
    shift 2
    summary=$("$@" --help | sed -n '/^Usage:/d; /^ /d; s/\.\( .*\)\?$//p' | sed -n 1p)
    PROGRAM=$1 help2man --no-info --version-string="$version" --source="lagloop $version" \
        "\"\$PROGRAM\" ${2:-}" \
        --include=<(printf '[NAME]\n%s \\- %s\n[SEE ALSO]\n%s\n' "$name" "$summary" "$see_also") |
        sed '/^\.SS "Example:"$/a .nf' | gzip -9n >"$folder/$name.1.gz"
}

rm -rf "$folder"
mkdir -p "$folder"
for program in "$@"; do
    name=$(basename "$program")
    see_also=
    for command in $("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p'); do
        write_page "$name-$command" "$name(1)" "$program" "$command"
        see_also+="${see_also:+, }$name-$command(1)"
    done
    write_page "$name" "${see_also:-lagloop(1)}" "$program"
done
