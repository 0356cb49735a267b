# shellcheck shell=bash
# Completes takt's commands, flags and choices in bash. It asks takt for them.

_takt() {
    local takt=$1 word=${2#=} flag=$3 name values at words=
    COMPREPLY=()
    for ((at = 2; at < COMP_CWORD; at++)); do
        if [[ ${COMP_WORDS[at]} == -- ]]; then
            [[ $(type -t _command_offset) != function ]] || _command_offset $((at + 1))
            return 0
        fi
    done
    # Bash parts --flag=value into three words.
    [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
    if ((COMP_CWORD == 1)); then
        words=$("$takt" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    else
        while IFS=$'\t' read -r name values _; do
            if [[ $name == "$flag" && $values == *'|'* ]]; then
                words=${values//|/ }
                break
            fi
            [[ $word != -* ]] || words+=" $name"
        done < <("$takt" "${COMP_WORDS[1]}" --help=completion 2>/dev/null)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _takt takt
