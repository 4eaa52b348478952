# Bash completion for lagloop, lagloop-mobile and lagloop-cloud. It asks the program itself for its
# commands, options and scenarios.

_lagloop_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur")
}

# Offers what suits a value, by its name in the usage line.
_lagloop_offer_value() {
    case $1 in
    *'|'*) _lagloop_offer -W "${1//|/ }" ;;
    *HOST:PORT) ;;
    *DIR*) _filedir -d ;;
    *FILE* | *CMD*) _filedir ;;
    *SCENARIO* | *NAME*)
        [[ $1 != *SCENARIO* ]] || _filedir json
        _lagloop_offer -W "$("$program" scenarios | sed 's/ .*//')"
        ;;
    esac
}

_lagloop() {
    local cur prev words cword split program commands usage
    _init_completion -s || return
    program=${words[0]/#\~/$HOME}
    commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')
    if [[ $commands ]] && ((cword == 1)); then
        _lagloop_offer -W "$commands --help --version"
        return
    fi
    usage=$(ARGP_HELP_FMT=rmargin=9999 "$program" ${commands:+"${words[1]}"} --usage 2>/dev/null)
    if [[ $prev == -* && $usage =~ \["$prev"[=\ ]([^]]*) ]]; then
        _lagloop_offer_value "${BASH_REMATCH[1]}"
    elif [[ $split == true ]]; then
        return
    elif [[ $cur == -* || ! $commands ]]; then
        _lagloop_offer -W "$(grep -o -- '--[a-z-]*' <<<"$usage")"
    else
        _lagloop_offer_value "${usage##*--version]}"
    fi
}

complete -F _lagloop lagloop lagloop-mobile lagloop-cloud
