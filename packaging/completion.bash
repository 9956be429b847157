# Bash completion for qdevs. Commands, options and methods come from the program's own help.
# shellcheck shell=bash

_qdevs() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices done_part=
    if ((COMP_CWORD == 1)); then
        choices="$("$program" --help | sed -n 's/^  qdevs \([a-z]*\) .*/\1/p') --help --version"
    elif [[ $previous == --method || $previous == --methods ]]; then
        choices=$("$program" run --help | sed '1,/^Methods:/d')
        done_part=${word%"${word##*,}"}
    elif [[ $word == -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null |
            sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
    elif [[ $command == library ]] && ((COMP_CWORD == 2)); then
        choices="add list"
    else
        return # to the default, which is file names
    fi
    mapfile -t COMPREPLY < <(compgen -P "$done_part" -W "$choices" -- "${word##*,}")
}

complete -o default -F _qdevs qdevs
