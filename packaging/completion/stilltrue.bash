# Bash completion for stilltrue. Commands and options are read from --help; anything else completes as a file.
_stilltrue() {
    local program=$1 word=$2 previous=$3 choices=
    if [ "$COMP_CWORD" = 1 ]; then
        choices=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
    elif [ "$previous" = --mode ]; then
        choices='replay fill record live'
    elif [[ $previous == --mellea || $previous == --good || $previous == --bad ]]; then
        choices='latest baseline'
    elif [ "$previous" = cassette ]; then
        choices='list show export merge prune verify'
    fi
    # shellcheck disable=SC2207 # single words, and bash 3 has no mapfile
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _stilltrue stilltrue
