#compdef stilltrue
# Commands and options are read from --help; anything else completes as a file.

local -a choices
if (( CURRENT == 2 )); then
    choices=(${(f)"$($words[1] --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\)  *\(.*\)/\1:\2/p')"})
    _describe command choices
elif [[ $PREFIX == -* ]]; then
    choices=(${(f)"$($words[1] $words[2] --help 2>/dev/null |
        sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\)[^ ]*  *\(.*\)/\2:\3/p')"})
    _describe option choices
else
    case $words[CURRENT-1] in
    --mode) compadd replay fill record live ;;
    --mellea | --good | --bad) compadd latest baseline || _files ;;
    cassette) compadd list show export merge prune verify ;;
    *) _files ;;
    esac
fi
